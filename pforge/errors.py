"""The error that users see."""


class PForgeError(Exception):
    """pForge could not do what was asked. `cause` says why, and `remedy` what to do about it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()
