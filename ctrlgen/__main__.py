"""For launchers that take a module: `torchrun -m ctrlgen train ...`."""

from ctrlgen.cli.main import main_and_leave

if __name__ == "__main__":
    main_and_leave()
