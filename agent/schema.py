"""The base of everything that the journal stores."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable, and always valid JSON: NaN and infinity are refused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def overridden_by(self, other: Self) -> Self:
        """A copy with those of `other`'s fields that were given, rather than left at their defaults."""
        return self.model_copy(update={name: getattr(other, name) for name in other.model_fields_set})
