"""Two small real models behind a loopback OpenAI-compatible endpoint, for the measurements.

Needs torch and sentence-transformers, which mulu itself does not:

    python tests/benchmarks/model_server.py --port 8791 --memo /tmp/embedding-memo
"""

import argparse
import hashlib
import json
import sqlite3
import threading
from array import array
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Refusal(Exception):
    def __init__(self, status, code, message):
        super().__init__(message)
        self.status, self.code = status, code


class Embedder:
    def __init__(self, memo):
        self.model_lock, self.memo_lock = threading.Lock(), threading.Lock()
        if memo:
            memo.mkdir(parents=True, exist_ok=True)
        path = memo / "embeddings.sqlite" if memo else ":memory:"
        self.memo = sqlite3.connect(path, check_same_thread=False)
        self.memo.execute("PRAGMA synchronous = OFF")
        self.memo.execute("CREATE TABLE IF NOT EXISTS memo (key PRIMARY KEY, tokens, vector)")

    @cached_property
    def model(self):
        import torch
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(EMBEDDING_MODEL, device="cpu")
        # The same float32 products through oneDNN, which is twice as fast as MKL on AMD.
        for layer in model.modules():
            if isinstance(layer, torch.nn.Linear) and torch.backends.mkldnn.is_available():
                layer.forward = lambda x, layer=layer: torch.ops.mkldnn._linear_pointwise(
                    x, layer.weight, layer.bias, "none", [], ""
                )
        return model

    def recall(self, text):
        query = "SELECT tokens, vector FROM memo WHERE key = ?"
        with self.memo_lock:
            return self.memo.execute(query, [key_of(text)]).fetchone()

    def compute(self, texts):
        with self.model_lock:
            limit = self.model.max_seq_length
            tokens = self.model.tokenizer(texts, truncation=True, max_length=limit)["input_ids"]
            vectors = self.model.encode(texts, show_progress_bar=False)
        with self.memo_lock, self.memo:
            for text, ids, vector in zip(texts, tokens, vectors, strict=True):
                row = [key_of(text), len(ids), vector.tobytes()]
                self.memo.execute("INSERT OR IGNORE INTO memo VALUES (?, ?, ?)", row)

    def answer(self, request):
        texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
        # By length to spare padding, and a few at a time so that a query can come between.
        new = sorted((text for text in dict.fromkeys(texts) if not self.recall(text)), key=len)
        for start in range(0, len(new), 8):
            self.compute(new[start : start + 8])
        rows = [self.recall(text) for text in texts]
        data = [
            {"object": "embedding", "index": index, "embedding": array("f", vector).tolist()}
            for index, (_, vector) in enumerate(rows)
        ]
        tokens = sum(count for count, _ in rows)
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"object": "list", "model": EMBEDDING_MODEL, "data": data, "usage": usage}


def key_of(text):
    return hashlib.sha256(f"{EMBEDDING_MODEL}\0{text}".encode()).digest()


class Chat:
    """Always greedy, so that a measurement repeats."""

    def __init__(self):
        self.lock = threading.Lock()

    @cached_property
    def tokenizer(self):
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(CHAT_MODEL)

    @cached_property
    def model(self):
        from transformers import AutoModelForCausalLM

        return AutoModelForCausalLM.from_pretrained(CHAT_MODEL).float()

    def answer(self, request):
        most = request.get("max_tokens") or request.get("max_completion_tokens") or 64
        with self.lock:
            prompt = self.tokenizer.apply_chat_template(
                request["messages"],
                add_generation_prompt=True,
                return_dict=True,
                return_tensors="pt",
            )
            length = prompt["input_ids"].shape[1]
            if length + most > (window := self.model.config.max_position_embeddings):
                message = f"The context holds {window} tokens, and this needs {length + most}."
                raise Refusal(400, "context_length_exceeded", message)
            made = self.model.generate(**prompt, max_new_tokens=most, do_sample=False)[0, length:]
            text = self.tokenizer.decode(made, skip_special_tokens=True)
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop" if made[-1] == self.tokenizer.eos_token_id else "length",
        }
        usage = {
            "prompt_tokens": length,
            "completion_tokens": len(made),
            "total_tokens": length + len(made),
        }
        return {
            "object": "chat.completion",
            "model": CHAT_MODEL,
            "choices": [choice],
            "usage": usage,
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            status, reply = 200, self.answer()
        except Refusal as refusal:
            status = refusal.status
            reply = {"error": {"code": refusal.code, "message": str(refusal)}}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path not in self.server.routes:
            raise Refusal(404, "not_found", f"Use one of: {', '.join(self.server.routes)}.")
        try:
            return self.server.routes[self.path].answer(json.loads(content))
        except (KeyError, TypeError, ValueError) as error:
            raise Refusal(400, "invalid_request", repr(error)) from None

    def log_message(self, *arguments):
        pass


def main():
    import torch

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--port", type=int, default=8791)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--memo", type=Path, help="a folder that keeps embeddings between runs")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    server = ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
    server.routes = {
        "/v1/embeddings": Embedder(options.memo),
        "/v1/chat/completions": Chat(),
    }
    print(f"Serving http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
