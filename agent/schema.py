"""The base of everything that the journal stores."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable, and always valid JSON: NaN and infinity are refused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)
