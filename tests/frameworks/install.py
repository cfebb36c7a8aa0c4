"""Makes an environment for each framework.

Usage: python -m tests.frameworks.install FOLDER
"""

import subprocess
import sys
import venv
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/pydantic-ai"
PACKAGES = {
    "langchain": [
        "langchain",
        "langchain-classic",
        "langchain-openai",
        "langgraph",
        "langgraph-checkpoint-sqlite",
        "openinference-instrumentation-langchain",
    ],
    "pydantic_ai": ["--requirement", str(EXAMPLE / "requirements.txt")],
    "openai_agents": ["openai-agents", "openinference-instrumentation-openai-agents"],
    "llama_index": [
        "llama-index-core",
        "llama-index-llms-openai-like",
        "openinference-instrumentation-llama-index",
    ],
}
TRACING = ["opentelemetry-sdk", "opentelemetry-exporter-otlp-proto-common"]


def install(folder: Path, framework: str) -> None:
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", str(folder / "bin/python")]
    subprocess.run([*pip, "install", *PACKAGES[framework], *TRACING], check=True)


if __name__ == "__main__":
    for name in PACKAGES:
        install(Path(sys.argv[1], name), name)
