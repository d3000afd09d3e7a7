"""How long work tells its caller what is happening."""

import logging


class Feedback:
    """By default messages go to the `ledger` logger and progress goes nowhere."""

    def say(self, message: str) -> None:
        """Something that the user should know now, such as why a command is waiting."""
        logging.getLogger("ledger").warning(message)

    def progress(self, stage: str, done: int, total: int) -> None:
        """How far a stage of work has come."""
