"""A first config, for a log that shows all there is to the application: a model and a prompt."""

from gate.inputs.appending import as_yaml
from gate.inputs.traces.suite_file import CASES
from gate.inputs.traces.turns import PlainModel

CONFIG, PROMPT = "gate.yml", "prompts/system.md"


def starter_files(setup: PlainModel) -> dict[str, str]:
    api = "anthropic" if setup.model.startswith("claude") else "openai"
    model, prompt = {"type": api, "model": setup.model}, setup.system_prompt
    target = model | ({"system_prompt": PROMPT} if prompt else {})
    if any(mark in prompt for mark in ("{{", "{%", "{#")):
        prompt = f"{{% raw %}}{prompt}{{% endraw %}}"
    config = as_yaml({"suite": CASES, "target": target, "judge": model})
    return {CONFIG: config} | ({PROMPT: f"{prompt}\n"} if prompt else {})
