"""Settings, read from `FDA_*` environment variables. docs/operations.md lists them."""

import base64
from typing import Annotated, Self

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_MEBIBYTE = 1 << 20
LARGEST_VALUE = 500 * _MEBIBYTE  # Redis holds no string over 512 MiB


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FDA_", env_ignore_empty=True, frozen=True)

    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    api_keys: Annotated[list[SecretStr], NoDecode] = []
    webhook_hosts: Annotated[list[str], NoDecode] = []
    webhook_secret: SecretStr | None = None
    retention_seconds: PositiveFloat | None = None
    time_limit_seconds: PositiveFloat = 86_400

    max_body_bytes: ByteSize = ByteSize(512 * _MEBIBYTE)
    max_memory_bytes: ByteSize = ByteSize(4096 * _MEBIBYTE)
    max_result_bytes: Annotated[ByteSize, Field(le=LARGEST_VALUE)] = ByteSize(LARGEST_VALUE)
    max_storage_bytes: ByteSize = ByteSize(4096 * _MEBIBYTE)
    max_work_seconds: PositiveFloat = 43_200
    max_queued_jobs: PositiveInt = 10_000
    max_requests_per_second: PositiveFloat = 5000

    @field_validator("api_keys", "webhook_hosts", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("redis_url")
    @classmethod
    def _check_scheme(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        return url

    @field_validator("api_keys")
    @classmethod
    def _check_keys(cls, keys: list[SecretStr]) -> list[SecretStr]:
        entries = [key.get_secret_value().partition(":") for key in keys]
        if not all(owner and secret for owner, _, secret in entries):
            raise ValueError("each entry must be owner:secret")
        if len({secret for _, _, secret in entries}) < len(entries):
            raise ValueError("two entries have the same secret")
        return keys

    @model_validator(mode="after")
    def _check_webhooks(self) -> Self:
        if self.webhook_hosts and not self.webhook_key:
            raise ValueError("FDA_WEBHOOK_HOSTS needs FDA_WEBHOOK_SECRET, to sign the calls with")
        return self

    @property
    def webhook_key(self) -> bytes:
        secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        try:
            return base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        except ValueError:
            raise ValueError("FDA_WEBHOOK_SECRET must be whsec_ followed by base64") from None
