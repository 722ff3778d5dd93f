"""For launchers that take a module: `torchrun -m ctrlgen train ...`."""

from ctrlgen.cli.main import main

main()
