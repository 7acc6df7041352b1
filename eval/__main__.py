import argparse
import importlib
import tempfile
from pathlib import Path

from eval import sample

SUITES = {
    "fixes": "from a duplicate report to its original's fix",
    "gate": "when a hook speaks, on duplicate reports",
    "reports": "when the pre-report check objects",
    "repeats": "how many real reports are objected to, by the failures learned beside them",
    "retries": "whether a reverted change is stopped when it is made again (--repo)",
    "noise": "whether imported tickets drown corrections or make hooks chatty",
    "capture": "which prompts become corrections",
    "conversations": "real projects replayed through the hooks: what is learned and said",
    "calls": "real tool calls replayed through the hooks: stops, objections, notes and time",
    "outcomes": "how real calls ended, against their pattern labels",
    "classifier": "when to ask the agent to remember, on owners left out of training",
    "decisions": "whether a decision made in a chat or a commit comes back (sde-bench)",
    "reflection": "what a language model learns from labelled turns, by requests in files",
    "brief": "how many rules reach the agent as one project is lived through, with reflection",
    "secrets": "made-up secrets that redaction misses, and real text that it cuts",
    "locomo": "evidence in long conversations",
    "ranking": "how well each mode of recall ranks real tickets",
    "speed": "latency by size, and while the index is built or loaded",
    "page": "each page of `vecmory ui` at 30,000 memories, against 1,000",
    "million": "the index and store alone, on synthetic vectors (a million with --full)",
    "imports": "CPU a memory, and recent history in a long one (a million commits with --full)",
    "team": "what a sync, joining and many replicas cost, on git or with --postgres",
    "items": "the LangGraph store beside LangGraph's own SQLite store",
    "peers": "latency, start-up and memory beside other tools",
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m eval",
        epilog="\n".join(f"{name:15}{purpose}" for name, purpose in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", choices=SUITES, metavar="NAME")
    parser.add_argument("--data", type=Path, help="default: a tiny made-up sample")
    parser.add_argument("--repo", type=Path, help="a git history; for calls, a folder of them")
    parser.add_argument("--corpus", help="only the data files whose name starts with this")
    parser.add_argument("--model", default="default", help="as for `vecmory model use`")
    parser.add_argument("--full", action="store_true", help="add the runs that take longest")
    parser.add_argument("--plots", type=Path, default=Path(), help="folder to write plots to")
    parser.add_argument("--out", type=Path, help="folder to write what a replay stored and said to")
    parser.add_argument("--wait", action="store_true", help="wait for each reply that brief lacks")
    parser.add_argument("--against", type=Path, help="another checkout, for imports to compare")
    parser.add_argument("--postgres", help="URL of a server on which team may create databases")
    parser.add_argument("--write-weights", action="store_true", help="ship the classifier anew")
    parser.add_argument("--calls-only", action="store_true", help="no recall, no report checks")
    parser.add_argument("--figures", nargs="+", default=[], help="further tables for calls")
    parser.add_argument("--replies", type=Path, help="a folder for a model's requests and replies")
    options = parser.parse_args(arguments)
    if options.write_weights and not options.data:
        parser.error("--write-weights needs --data: the sample is too small to learn from")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    with tempfile.TemporaryDirectory() as folder:
        options.data = options.data or sample.write(Path(folder))
        importlib.import_module(f"eval.{options.suite}").run(options)


if __name__ == "__main__":
    main()
