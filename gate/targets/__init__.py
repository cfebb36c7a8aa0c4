"""The built-in targets, by the names that configs use."""

CATALOGUE = {
    "openai": "gate.targets.openai_chat:OpenAI",
    "anthropic": "gate.targets.anthropic_api:Anthropic",
    "python": "gate.targets.python_agent:Python",
    "command": "gate.targets.command:CommandTarget",
    "http": "gate.targets.http_service:Http",
    "replay": "gate.targets.replay:Replay",
}
