"""What an operator can choose, and the limits that hold for every request."""

import ipaddress
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, model_validator

KEY_VARIABLE = "SMA_API_KEY"

MAX_BODY_BYTES = 32 * 2**20
MAX_IMAGE_BYTES = 20 * 2**20
MAX_IMAGES = 256
MAX_HELD_BYTES = 2**30  # of all the bodies in flight
MAX_NESTING = 64
MAX_JSON_ITEMS = 1_000_000
MAX_PENDING_CARDS = 100_000
UPLOAD_SECONDS = 60

_Share = Annotated[float, Field(ge=0, le=1)]


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    host: str = "127.0.0.1"
    port: int = Field(default=8100, ge=0, le=65535)  # 0: any that is free
    api_key: SecretStr | None = None
    allow_host: tuple[str, ...] = ()
    data_urls_only: bool = False
    max_requests: PositiveInt = 512
    learn: bool = False
    control: _Share = 0.05
    explore: _Share = 0.25
    keep_days: float = Field(default=7, gt=0)

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not self.api_key and not (is_loopback(self.host) and all(map(is_loopback, self.allow_host))):
            raise ValueError(f"Other machines could reach this gateway, so it needs an API key. Set {KEY_VARIABLE}.")
        return self


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
