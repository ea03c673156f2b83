"""The frame on which both commands are built. Only `_commands` packages import it."""
