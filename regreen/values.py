"""What every other module builds on: the immutable record, and the error that is the user's to fix."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """An immutable record. Many are stored in workflow histories, so a new field needs a default."""

    model_config = ConfigDict(frozen=True)

    def but(self, **changes: object) -> Self:
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(sorted(unknown))}")
        return self.model_copy(update=changes)


class UserError(Exception):
    """Bad input or set-up. The message names the cause and the fix, and is shown without a traceback."""
