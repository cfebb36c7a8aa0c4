"""Asks a provider whether it has set a day to shut a model down. No model is called."""

import logging
from collections.abc import Mapping
from datetime import date

from gate.model.target import Target
from gate.targets.network import trusted_authorities
from gate.targets.openai_chat import OpenAI

TIMEOUT_S = 5
log = logging.getLogger(__name__)


def shutdown_date(target: Target, env: Mapping[str, str]) -> date | None:
    """Only OpenAI's list of models has such a field. A server that cannot say is no fault."""
    if not isinstance(target, OpenAI):
        return None
    address, missing = target.address(env), target.missing_key(env)
    if missing and address == target.default_base_url:
        return None
    key = "" if missing or target.api_key_env == "none" else env[target.api_key_env].strip()
    import openai

    try:
        http = openai.DefaultHttpxClient(verify=trusted_authorities(), follow_redirects=False)
        with openai.OpenAI(
            api_key=key or "none",
            base_url=address,
            timeout=TIMEOUT_S,
            max_retries=0,
            http_client=http,
        ) as client:
            listed = [each.to_dict(warnings=False) for each in client.models.list().data]
        days = (each.get("shutdown_date") for each in listed if each["id"] == target.model)
        return next((date.fromisoformat(str(day)[:10]) for day in days if day), None)
    except Exception as error:
        log.debug("The server gave no list of models (%s)", type(error).__name__)
        return None
