"""Training and search at the reference size: sumtk and OpenNMT-py in turn, on the same synthetic work. Needs Linux."""

import argparse
import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

import workload
from tools import OpenNMT, Sumtk, run, table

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


TRAINING = "Training"
LAUNCH = "Launch to first summary"
Tool = Sumtk | OpenNMT


class Work(NamedTuple):
    kind: str
    shortlist: int = 0
    graphs: bool = False

    def __str__(self) -> str:
        shortlist = f", shortlist {self.shortlist}" if self.shortlist else ""
        return self.kind + shortlist + (", CUDA graphs" if self.graphs else "")


def measure(tool: Tool, device: str, counts: dict[int, int]) -> dict[Work, dict[str, float]]:
    """One round of everything that the tool does. Each result has a "rate" and a peak "memory"."""
    results = {}
    ways = [Work("")]
    if isinstance(tool, OpenNMT):
        results[Work(TRAINING)] = tool.train()
    else:
        # A shortlist saves arithmetic, which a GPU has to spare. Graphs save waiting for Python.
        ways.append(Work("", graphs=True) if device == "cuda" else Work("", SHORTLIST))
        if tool.trains:
            results |= {way._replace(kind=TRAINING): tool.train(way.shortlist, way.graphs) for way in ways}
    cases = {
        way._replace(kind=f"Beam 12, batch {batch}"): {
            "batch": batch,
            "count": count * 3 if way.shortlist else count,
            "output": workload.OUTPUT,
            "shortlist": way.shortlist,
            "graphs": way.graphs,
        }
        for way in ways
        for batch, count in counts.items()
    }
    results |= zip(cases, tool.decode(list(cases.values())), strict=True)
    launched = tool.launch()
    results[Work(LAUNCH)] = {"rate": 1 / launched.seconds, "memory": launched.memory}
    return results


def describe(work: Work, tool: Tool, rates: list[float], limit: float) -> tuple[str, str, str]:
    """The median, the range, and the share of the limit, which is one of float32."""
    if work.kind == LAUNCH:
        seconds = [1 / rate for rate in rates]
        return f"{median(seconds):.2f} s", f"{min(seconds):.2f} to {max(seconds):.2f}", ""
    unit = "tokens/s" if work.kind == TRAINING else "sentences/s"
    flop = workload.training_flop if work.kind == TRAINING else workload.search_flop
    share = f"{median(rates) * flop(tool.arch, work.shortlist) / limit:.0%}" if tool.precision == "float32" else ""
    return f"{median(rates):,.1f} {unit}", f"{min(rates):,.1f} to {max(rates):,.1f}", share


def compare(tools: list[Tool], given: argparse.Namespace, counts: dict[int, int]) -> None:
    """The peer, if there is one, comes first."""
    seen: dict[Work, dict[Tool, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    limits = []
    for repeat in range(given.repeats):
        limits.append(float(run(sys.executable, "-c", PRODUCT_RATE, given.device).output.split()[-1]))
        for tool in tools:
            print(f"round {repeat + 1}: {tool.name}", file=sys.stderr, flush=True)
            for work, result in measure(tool, given.device, counts).items():
                seen[work][tool].append(result)

    rows = [["Work", "Tool", "Median", "Range", "Against OpenNMT-py", "Peak MB", "Share of the limit"]]
    for work in sorted(seen, key=lambda work: (work.kind != TRAINING, work)):
        for tool, results in seen[work].items():
            rates = [each["rate"] for each in results]
            middle, spread, share = describe(work, tool, rates, median(limits))
            ratio = ""
            if isinstance(tools[0], OpenNMT):
                ratio = f"{median(rates) / median(each['rate'] for each in seen[Work(work.kind)][tools[0]]):.2f}x"
            memory = f"{median(each['memory'] for each in results):,.0f}"
            rows.append([str(work), tool.name, middle, spread, ratio, memory, share])
    print(f"The limit, a large matrix product on {given.device}: {median(limits) / 1e9:,.0f} GFLOP/s\n")
    table(*rows)


def scale(tool: Sumtk) -> None:
    rows, first = [["Source", "Summary", "Arithmetic", "Time", "MB above the loaded model"]], None
    for times, output in ((1, workload.OUTPUT), (10, workload.OUTPUT), (1, 10 * workload.OUTPUT)):
        (result,) = tool.decode([{"batch": 8, "count": 8, "output": output, "times": times}])
        flop = workload.search_flop(tool.arch, 0, times * workload.SOURCE, output)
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
    epochs, counts = (20, {32: 1024, 1: 64}) if given.device == "cuda" else (2, {32: 32, 1: 8})
    try:
        peer = None if given.no_peer else OpenNMT(environment, given.device, epochs)
    except RuntimeError as error:
        print(f"OpenNMT-py cannot be installed, so sumtk is set against the limit alone.\n{error}", file=sys.stderr)
    tools = [Sumtk(arch, given.device, epochs) for arch in given.archs]
    if given.device == "cpu":
        tools.append(Sumtk(given.archs[0], "cpu", epochs, "int8"))
        tools += [Sumtk(arch, "cpu", epochs, "int8", onnx=True) for arch in given.archs]
    compare([peer, *tools] if peer else tools, given, counts)
    scale(tools[0])


if __name__ == "__main__":
    main()
