"""The command line: which rows, how long, and where the cluster is."""

import argparse
import importlib
import pkgutil
import sys
import time
import traceback
from pathlib import Path
from types import ModuleType

from fissile_bench import plot, report, rows
from fissile_bench.bench import LENGTHS, Bench, Images
from fissile_bench.cluster import Cluster
from fissile_bench.figure import Figure


def all_rows() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    names.sort(key=lambda name: rows.FIRST.index(name) if name in rows.FIRST else len(rows.FIRST))
    return {name: importlib.import_module(f"{rows.__name__}.{name}") for name in names}


def parse(known: dict[str, ModuleType]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:10}{(row.__doc__ or '').splitlines()[0]}" for name, row in known.items())
    parser = argparse.ArgumentParser(
        prog="fissile_bench", epilog=f"rows:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="default: all that are not marked optional")
    add("--length", choices=LENGTHS, default="full", help="short takes minutes; smoke only shows that the rows work")
    add("--against", type=Path, metavar="JSON", help="an earlier run's results, to show beside these")
    add("--output", type=Path, default=Path(), metavar="FOLDER", help="where results.json and results.svg go")
    add("--build", default="", help="recorded with the results")
    add("--platform", default="fission", metavar="NAMESPACE", help="where the platform is installed")
    add("--namespace", help="an existing namespace to work in; default: a new one, deleted afterwards")
    add("--router", metavar="HOST:PORT", help="default: the cluster address of the Service router")
    add("--runtime-image", default="localhost/fissile-bench-runtime:dev")
    add("--nginx-image", default="localhost/fissile-bench-nginx:dev")
    add("--haproxy-image", default="localhost/fissile-bench-haproxy:dev")
    add("--python-image", default="localhost/fissile-python:dev")
    add("--node-image", default="localhost/fissile-node:dev")
    add("--binary-image", default="localhost/fissile-binary:dev")
    add("--go-builder-image", default="localhost/fissile-go-builder:dev")
    add("--python-builder-image", default="localhost/fissile-python-builder:dev")
    add("--node-builder-image", default="localhost/fissile-node-builder:dev")
    add("--fission-node-image", help="an image of Fission's Node.js server, to measure beside ours")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(known):
        parser.error(f"no row {', '.join(unknown)}; choose from {', '.join(known)}")
    return arguments


def main() -> int:
    known = all_rows()
    arguments = parse(known)
    earlier = report.read(arguments.against) if arguments.against else {}
    chosen = arguments.rows or [name for name, row in known.items() if not getattr(row, "OPTIONAL", False)]
    images = Images(
        arguments.runtime_image,
        arguments.python_image,
        arguments.nginx_image,
        arguments.haproxy_image,
        arguments.node_image,
        arguments.binary_image,
        arguments.go_builder_image,
        arguments.python_builder_image,
        arguments.node_builder_image,
        arguments.fission_node_image,
    )
    figures: list[Figure] = []
    failed: list[str] = []
    with Cluster.open(arguments.namespace) as cluster:
        bench = Bench(
            cluster, arguments.platform, arguments.router, images, arguments.length, arguments.output / "dependencies"
        )
        setting = report.setting(cluster, arguments.length, arguments.build)
        for name in chosen:
            began = time.monotonic()
            print(f"==> {name}", end="", file=sys.stderr, flush=True)
            try:
                for figure in known[name].measure(bench):
                    figures.append(figure)
            except Exception:
                traceback.print_exc()
                failed.append(name)
            finally:
                cluster.clear()
            print(f" ({time.monotonic() - began:.0f} s)", file=sys.stderr)

    print(report.table(figures, earlier))
    arguments.output.mkdir(parents=True, exist_ok=True)
    report.write(arguments.output / "results.json", setting, figures)
    (arguments.output / "results.svg").write_text(plot.draw(figures, earlier))
    print(f"\n{report.describe(setting)}\nWritten: {arguments.output}/results.json and results.svg")
    if failed:
        print(f"These rows failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
