"""Training and search at the reference size: sumtk and OpenNMT-py in turn, on the same synthetic work. Needs Linux."""

import argparse
import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import workload
from tools import OpenNMT, Sumtk, run

SHORTLIST = 2000
# In a process of its own, since a child's peak memory starts from its parent's.
PRODUCT_RATE = """
import sys, torch, torch.utils.benchmark
torch.set_float32_matmul_precision("high")
size = 8192 if sys.argv[1] == "cuda" else 2048
square = torch.randn(size, size, device=sys.argv[1])
timer = torch.utils.benchmark.Timer("a @ a", globals={"a": square}, num_threads=torch.get_num_threads())
print(2 * size**3 / timer.blocked_autorange(min_run_time=1).median)
"""


def table(*rows: list[str]) -> None:
    print(*(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])), "", sep="\n")


def compare(tools: list[Sumtk], peer: OpenNMT | None, given: argparse.Namespace, counts: dict[int, int]) -> None:
    seen: dict[tuple[str, str, int], list[dict[str, float]]] = defaultdict(list)
    limits = []
    for repeat in range(given.repeats):
        limits.append(float(run(sys.executable, "-c", PRODUCT_RATE, given.device).output.split()[-1]))
        for tool in filter(None, [peer, *tools]):
            print(f"round {repeat + 1}: {tool.name}", file=sys.stderr, flush=True)
            sizes = [0] if tool is peer else [0, SHORTLIST]
            for size in sizes:
                seen[tool.name, "Training", size].append(tool.train(size) if size else tool.train())
            cases = [
                {"batch": b, "count": counts[b], "output": workload.OUTPUT, "shortlist": s}
                for s in sizes
                for b in counts
            ]
            for case, result in zip(cases, tool.decode(cases), strict=True):
                seen[tool.name, f"Beam 12, batch {case['batch']}", case["shortlist"]].append(result)
            launched = tool.launch()
            seen[tool.name, "Launch to first summary", 0].append(
                {"rate": 1 / launched.seconds, "memory": launched.memory}
            )

    rows = [["Work", "Tool", "Median", "Range", "Against OpenNMT-py", "Peak MB", "Share of the limit"]]
    for (name, work, size), results in sorted(seen.items(), key=lambda item: (item[0][1] != "Training", item[0][1:])):
        rates, arch = [each["rate"] for each in results], "s2s" if name == OpenNMT.name else name
        unit, flop = (
            ("tokens/s", workload.training_flop) if work == "Training" else ("sentences/s", workload.search_flop)
        )
        shown, share = rates, f"{median(rates) * flop(arch, size) / median(limits):.0%}"
        if work.startswith("Launch"):
            unit, shown, share = "s", [1 / rate for rate in rates], ""
        ratio = f"{median(rates) / median(each['rate'] for each in seen[peer.name, work, 0]):.2f}x" if peer else ""
        memory = f"{median(each['memory'] for each in results):,.0f}"
        figures = f"{median(shown):,.1f} {unit}", f"{min(shown):,.1f} to {max(shown):,.1f}"
        rows.append([work + f", shortlist {size}" * bool(size), name, *figures, ratio, memory, share])
    print(f"The limit, a large matrix product on {given.device}: {median(limits) / 1e9:,.0f} GFLOP/s\n")
    table(*rows)


def scale(tool: Sumtk) -> None:
    rows, first = [["Source", "Summary", "Arithmetic", "Time", "MB above the loaded model"]], None
    for times, output in ((1, workload.OUTPUT), (10, workload.OUTPUT), (1, 10 * workload.OUTPUT)):
        (result,) = tool.decode([{"batch": 8, "count": 8, "output": output, "times": times}])
        flop = workload.search_flop(tool.name, 0, times * workload.SOURCE, output)
        first = first or (flop, result["rate"])
        ratios = f"{flop / first[0]:.1f}x", f"{first[1] / result['rate']:.1f}x"
        rows.append([str(times * workload.SOURCE), str(output), *ratios, f"{result['growth']:.0f}"])
    table(*rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--archs", nargs="+", choices=["s2s", "cross_s2s"], default=["s2s", "cross_s2s"])
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark"))
    parser.add_argument("--peer", type=Path, default=Path.home() / ".cache/sumtk/opennmt", help="its environment")
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    environment, peer = given.peer.resolve(), None
    given.work.mkdir(parents=True, exist_ok=True)
    os.chdir(given.work)
    workload.write(Path())
    epochs, counts = (20, {32: 1024, 1: 64}) if given.device == "cuda" else (2, {32: 64, 1: 12})
    try:
        peer = None if given.no_peer else OpenNMT(environment, given.device, epochs)
    except RuntimeError as error:
        print(f"OpenNMT-py cannot be installed, so sumtk is set against the limit alone.\n{error}", file=sys.stderr)
    tools = [Sumtk(arch, given.device, epochs) for arch in given.archs]
    compare(tools, peer, given, counts)
    scale(tools[0])


if __name__ == "__main__":
    main()
