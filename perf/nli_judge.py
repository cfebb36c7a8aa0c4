"""Serves facebook/bart-large-mnli on loopback, as a judge for the `faithful` check.

Usage: python -m perf.nli_judge, with torch, transformers and requests. It prints its base URL.

The model is a classifier, and reads no instructions. This takes the sources and the reply from
the check's request, and passes the reply if the sources entail each of its sentences.
"""

import json
import re
import sys
import time

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from harness.model_server import ModelServer, Seen

MODEL = "facebook/bart-large-mnli"
LEAST_ENTAILMENT = 0.5


def fenced(name: str, request: str) -> str:
    return re.search(rf"<<<{name} (\w+)\n(.*?)\n{name} \1>>>", request, re.DOTALL)[2]


def main() -> None:
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL)

    @torch.inference_mode()
    def entailment(sources: str, sentence: str) -> float:
        logits = model(**tokenizer(sources, sentence, return_tensors="pt")).logits[0]
        return float(logits.softmax(0)[model.config.label2id["entailment"]])

    def judge(seen: Seen) -> str:
        sources, reply = fenced("SOURCES", seen.question), fenced("REPLY", seen.question)
        sentences = re.split(r"(?<=[.!?])\s+", reply)
        least, sentence = min((entailment(sources, each), each) for each in sentences)
        reason = f"{least:.2f} for: {sentence}"
        print(reason, file=sys.stderr)
        return json.dumps({"reason": reason, "pass": least >= LEAST_ENTAILMENT})

    with ModelServer() as server:
        server.answer = judge
        print(server.url, flush=True)
        while True:
            time.sleep(3600)


if __name__ == "__main__":
    main()
