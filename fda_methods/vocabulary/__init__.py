"""The parts that specs and results share: data, bases, penalties, the curves block."""
