"""Failures that a user can act on. Each has a stable code, which batch jobs report."""


class CtrlgenError(Exception):
    """The work failed, though the request was sound."""

    exit_status = 1

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputError(CtrlgenError):
    """The request, or a file that it names, is at fault."""

    exit_status = 2
