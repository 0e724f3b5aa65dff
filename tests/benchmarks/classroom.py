"""Load-test one server with a class of students: `python tests/benchmarks/classroom.py [SECTION ...]`.

Clients are websocket connections in this process, which shares the cores with the server. They fetch the
page and its document, but no scripts, and draw nothing. An active client changes Noise about every five
seconds, or as soon as its last change is answered if that takes longer, to a value that is not cached.
"""

import argparse
import asyncio
import itertools
import os
import random
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from clients import BaselineClient, LabClient, launch_browser_client
from reporting import (
    add_section_argument,
    format_duration,
    print_comparison,
    print_environment,
    print_header,
    print_row,
    select_sections,
)
from scipy.stats import spearmanr
from servers import IDLE_WINDOW_SECONDS, serve_baseline, serve_lab

from engine import write_mixed_csv

CHANGE_INTERVAL_SECONDS = 5
DRAG_EVENTS_PER_SECOND = 30
UNCACHED_NOISE_VALUES = [percent / 100 for percent in range(1, 41) if percent != 20]  # 0.2 is the default
LONG_DECOMPOSITION_SETTINGS = {"view": "decomposition", "n": 2000, "trees": 200, "replicates": 200}
COSTLIEST_SETTINGS = {
    "view": "decomposition",
    "n": 5000,
    "features": 12,
    "max_features": 12,
    "noise": 0.5,
    "trees": 500,
    "replicates": 200,
}
_UNUSED_SEEDS = itertools.count(1000)


async def measure_awaitable(awaitable):
    """Return the seconds that `awaitable` takes, and its result."""
    start_time = time.perf_counter()
    result = await awaitable
    return time.perf_counter() - start_time, result


async def connect_clients(server, count, client_class=LabClient, max_concurrency=None, seeds=_UNUSED_SEEDS):
    """Return `count` clients once all have their charts. Each gets its own sequence of `noise_values`."""
    semaphore = asyncio.Semaphore(max_concurrency or count or 1)

    async def connect_client(seed):
        async with semaphore:
            client = await client_class().load_page(server.url, seed=seed)
        client.noise_values = iter(
            random.Random(seed).sample(UNCACHED_NOISE_VALUES, len(UNCACHED_NOISE_VALUES))
        )
        return client

    return await asyncio.gather(*map(connect_client, itertools.islice(seeds, count)))


async def close_clients(clients):
    for client in clients:
        client.close()
    await asyncio.sleep(0.1)  # lets the event loop send the "bye" actions


async def measure_noise_changes(clients, duration_seconds):
    """Have all clients change Noise for `duration_seconds`, and return the latency of each change."""
    latencies = []
    deadline = time.perf_counter() + duration_seconds
    rng = random.Random(0)

    async def change_repeatedly(client):
        due_time = time.perf_counter() + rng.uniform(0, min(CHANGE_INTERVAL_SECONDS, duration_seconds))
        while due_time < deadline and (noise := next(client.noise_values, None)):
            await asyncio.sleep(due_time - time.perf_counter())
            await client.set_noise(noise)
            latencies.append(time.perf_counter() - due_time)
            interval = CHANGE_INTERVAL_SECONDS * rng.uniform(0.8, 1.2)
            due_time = max(due_time + interval, time.perf_counter())

    await asyncio.gather(*map(change_repeatedly, clients))
    return latencies


async def drag_noise_slider(client):
    for step in itertools.count():
        client.set_setting("noise", round(0.1 + step % 3000 / 10_000, 4))
        await asyncio.sleep(1 / DRAG_EVENTS_PER_SECOND)


def make_upload_content(n_rows):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        write_mixed_csv(path, n_rows)
        return path.read_bytes()


def format_percentiles(latencies):
    """Return the median and the 95th percentile as table cells."""
    return [format_duration(seconds) for seconds in np.percentile(latencies, [50, 95])]


def format_memory(server):
    return f"{server.measure_megabytes():.0f} MB"


async def benchmark_lecture(args):
    """Compare the lab with the baseline page when each client has its own seed."""
    columns = []
    for serve, client_class in ((serve_baseline, BaselineClient), (serve_lab, LabClient)):
        with serve() as server:
            connecting = connect_clients(server, args.visitors, client_class)
            connect_seconds, clients = await measure_awaitable(connecting)
            latencies = await measure_noise_changes(clients, args.seconds)
            columns.append((connect_seconds, *np.percentile(latencies, [50, 95])))
            memory = format_memory(server)
            await close_clients(clients)
    print_header("Work", "Baseline", "Lab", "Ratio")
    labels = (
        f"{args.visitors} connect at once on distinct seeds, until all have charts",
        "Each changes Noise, uncached: median latency",
        "Each changes Noise, uncached: p95 latency",
    )
    for label, baseline_seconds, lab_seconds in zip(labels, *columns, strict=True):
        print_comparison(label, baseline_seconds, lab_seconds)
    print(f"\nThe lab's server and workers then hold {memory} (PSS), after {len(latencies)} changes.")


async def benchmark_capacity(args):
    print_header("Active clients", "Changes", "Median latency", "p95 latency", "Server and workers, PSS")
    with serve_lab("--max-visitors", str(max(args.crowds))) as server:
        clients = []
        for client_count in sorted(args.crowds):
            clients += await connect_clients(server, client_count - len(clients), max_concurrency=10)
            latencies = await measure_noise_changes(clients, args.seconds)
            print_row(client_count, len(latencies), *format_percentiles(latencies), format_memory(server))
        await close_clients(clients)


async def benchmark_shared_link(args):
    """Have all clients make the same request. Chromium makes it last, and waits for painted charts."""
    print_header(
        f"{args.hall} clients at once",
        "Median latency",
        "p95 latency",
        "Rank correlation with order",
        "Chromium",
    )

    async def run_concurrently(label, client_requests, browser_request):
        """Print a row of latencies, and return the results of `client_requests`."""
        start_time = time.perf_counter()

        async def measure_request(request):
            result = await request
            return result, time.perf_counter() - start_time

        measurements = await asyncio.gather(*map(measure_request, (*client_requests, browser_request)))
        _, browser_seconds = measurements.pop()
        results, latencies = zip(*measurements, strict=True)
        correlation = spearmanr(range(len(latencies)), latencies).statistic
        print_row(
            label, *format_percentiles(latencies), f"{correlation:.2f}", format_duration(browser_seconds)
        )
        return results

    async def change_setting(client, key, value):
        client.set_setting(key, value)
        await client.wait_until_idle()

    with serve_lab() as server:
        async with launch_browser_client() as browser:
            clients = await connect_clients(server, args.hall, max_concurrency=10, seeds=itertools.repeat(7))
            await browser.load_page(f"{server.url}?seed=7")
            requests = (change_setting(client, "view", "decomposition") for client in clients)
            await run_concurrently(
                "Click Bias and variance", requests, browser.click_button("Bias and variance")
            )
            await close_clients(clients)

            requests = (LabClient().load_page(server.url, lesson="bagging", step=2) for _ in range(args.hall))
            lesson_url = f"{server.url}?lesson=bagging&step=2"
            clients = await run_concurrently("Open a lesson", requests, browser.load_page(lesson_url))
            for step in range(3, 7):
                requests = (change_setting(client, "step", step) for client in clients)
                await run_concurrently(f"Go to its step {step}", requests, browser.click_button("Next"))
            await close_clients(clients)


async def benchmark_memory_limit(args):
    """Send rounds of large uploads, which the server rejects once its memory budget is full."""
    print_header(
        "Uploads of 5 MB",
        "Accepted, rejected",
        "Default Bias and variance while they arrive",
        "While they are fitted",
        "Peak PSS",
        "After they disconnect",
    )
    os.environ["ENSEMBLE_LAB_MEMORY_MB"] = str(args.megabytes)
    content = make_upload_content(args.rows)
    with serve_lab("--unused-session-lifetime", "15000", "--check-unused-sessions", "1000") as server:
        deadline = time.perf_counter() + args.soak

        async def measure_decomposition():
            loading = LabClient().load_page(server.url, view="decomposition", seed=next(_UNUSED_SEEDS))
            seconds, client = await measure_awaitable(loading)
            await close_clients([client])
            return format_duration(seconds)

        print_row("None", "", await measure_decomposition(), "", format_memory(server), "")
        for round_number in itertools.count(1):
            clients = await connect_clients(server, args.uploads, max_concurrency=4)
            uploads = asyncio.gather(*(client.upload_table(content) for client in clients))
            latency_during_upload = await measure_decomposition()
            is_accepted = await uploads
            latency_during_fit = await measure_decomposition()
            peak_megabytes = 0
            for _ in range(20):
                await asyncio.sleep(1)
                peak_megabytes = max(peak_megabytes, server.measure_megabytes())
            await close_clients(clients)
            await asyncio.sleep(20)  # longer than --unused-session-lifetime
            print_row(
                f"Round {round_number}",
                f"{is_accepted.count(True)}, {is_accepted.count(False)}",
                latency_during_upload,
                latency_during_fit,
                f"{peak_megabytes:.0f} MB",
                format_memory(server),
            )
            if time.perf_counter() > deadline:
                break
    del os.environ["ENSEMBLE_LAB_MEMORY_MB"]


async def benchmark_switches(_args):
    """Toggle display switches on the largest multiclass table, whose trees must stay in the cache."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((100_000, 20)).round(1)).add_prefix("x")
    table["class"] = pd.qcut(table.x0 + table.x1 + table.x2, 12, labels=list("ABCDEFGHIJKL"))
    print_header("100,000 x 20, 12 classes", "First render", "Final render")

    async def report_latency(label, client):
        latency = await client.measure_latency(timeout=300)
        print_row(label, format_duration(latency.first), format_duration(latency.final))

    with serve_lab() as server:
        [client] = await connect_clients(server, 1)
        content = table.to_csv(index=False).encode()
        if not await client.upload_table(content):
            raise RuntimeError(f"The server rejected the table of shape {table.shape}.")
        await report_latency("The upload", client)
        for key in ("hard", "test_points", "oob", "error"):
            client.set_setting(key, 1)
            await report_latency(key, client)
        await close_clients([client])


async def benchmark_fairness(args):
    """Measure the latency of ordinary clients while others request expensive work."""
    print_header(
        f"Compare for {args.others} clients, while", "Changes", "Median latency", "p95 latency", "At the end"
    )
    content = make_upload_content(args.rows)
    with serve_lab() as server:
        ordinary_clients = await connect_clients(server, args.others, max_concurrency=10)

        def print_latencies(label, latencies, status):
            print_row(label, len(latencies), *format_percentiles(latencies), status)

        async def measure_while_computing(label, heavy_clients):
            latencies = await measure_noise_changes(ordinary_clients, args.seconds)
            busy_clients = [client for client in heavy_clients if client.is_busy]
            print_latencies(label, latencies, f"{len(busy_clients)} still computing, {format_memory(server)}")
            await close_clients(heavy_clients)

        requests = (
            LabClient().open_page(server.url, seed=next(_UNUSED_SEEDS), **LONG_DECOMPOSITION_SETTINGS)
            for _ in range(args.heavy)
        )
        heavy_clients = await asyncio.gather(*requests)
        await measure_while_computing(f"{args.heavy} run long decompositions", heavy_clients)

        heavy_clients = await connect_clients(server, args.heavy)
        uploads = asyncio.gather(*(client.upload_table(content) for client in heavy_clients))
        latencies = await measure_noise_changes(ordinary_clients, args.seconds)
        label = f"{args.heavy} upload {args.rows:,} rows ({len(content) / 1e6:.1f} MB) at once"
        fitting_clients = [client for client in heavy_clients if client.has_table]
        print_latencies(label, latencies, f"{len(fitting_clients)} read, {format_memory(server)}")
        await uploads
        await measure_while_computing("they fit those tables", heavy_clients)

        [dragging_client] = await connect_clients(server, 1)
        drag_task = asyncio.create_task(drag_noise_slider(dragging_client))
        latencies = await measure_noise_changes(ordinary_clients, args.seconds)
        drag_task.cancel()
        final_seconds, _ = await measure_awaitable(dragging_client.wait_until_idle())
        print_latencies(
            f"one drags Noise, {DRAG_EVENTS_PER_SECOND} positions a second",
            latencies,
            f"{dragging_client.render_count} renders, last {format_duration(final_seconds)} after release",
        )
        await close_clients([dragging_client, *ordinary_clients])


async def benchmark_memory(args):
    """Connect and disconnect in rounds, on the same seeds, so that cache growth cannot look like a leak."""
    print_header("Memory, PSS", "Server", "With workers")
    with serve_lab("--unused-session-lifetime", "1500", "--check-unused-sessions", "250") as server:

        def report_memory(label):
            """Print a row, and return the megabytes of the server without its workers."""
            server_megabytes = server.measure_megabytes(with_workers=False)
            print_row(label, f"{server_megabytes:.0f} MB", format_memory(server))
            return server_megabytes

        [first_client] = await connect_clients(server, 1)
        initial_megabytes = report_memory("One client")
        for round_number in range(1, args.rounds + 1):
            clients = await connect_clients(server, args.others, max_concurrency=4, seeds=range(args.others))
            if round_number == 1:
                megabytes = report_memory(f"{args.others} more, idle, on distinct seeds")
                megabytes_per_client = (megabytes - initial_megabytes) / args.others
            await close_clients(clients)
            await asyncio.sleep(1.8)  # longer than --unused-session-lifetime
            report_memory(f"After round {round_number} of {args.others} connecting and disconnecting")
        await close_clients([first_client])
    print(f"\nAn idle client costs the server {megabytes_per_client:.1f} MB, its cached view included.")


async def benchmark_costliest_link(args):
    print_header(f"?{urlencode(COSTLIEST_SETTINGS)}", "Measured")
    with serve_lab() as server:
        memory_samples = [server.measure_megabytes()]

        async def sample_memory():
            while True:
                await asyncio.sleep(0.5)
                memory_samples.append(server.measure_megabytes())

        sampling_task = asyncio.create_task(sample_memory())
        timeout = 600 if args.finish else args.seconds
        client = await LabClient().open_page(server.url, **COSTLIEST_SETTINGS)
        latency = await client.measure_latency(timeout)
        sampling_task.cancel()
        for label, seconds in (("First render", latency.first), ("Final render", latency.final)):
            print_row(label, format_duration(seconds) if seconds else f"> {timeout:g} s")
        memory = f"{memory_samples[0]:.0f} MB, {max(memory_samples):.0f} MB"
        print_row("Server and workers, PSS: before, and peak", memory)

        if not client.is_busy:  # start another job, so that there is one to cancel
            client.set_setting("seed", next(_UNUSED_SEEDS))
            await asyncio.sleep(3)
        client.send_action("stop")
        reply_seconds, _ = await measure_awaitable(client.wait_until_idle())
        print_row("Cancel, until the page confirms it", format_duration(reply_seconds))
        idle_seconds, _ = await measure_awaitable(asyncio.to_thread(server.wait_until_idle, timeout=60))
        label = f"Cancel, until the workers have been idle for {IDLE_WINDOW_SECONDS} s"
        print_row(label, format_duration(reply_seconds + idle_seconds))
        await close_clients([client])


SECTIONS = {
    "lecture": benchmark_lecture,
    "capacity": benchmark_capacity,
    "hall": benchmark_shared_link,
    "fairness": benchmark_fairness,
    "strain": benchmark_memory_limit,
    "switches": benchmark_switches,
    "memory": benchmark_memory,
    "costliest": benchmark_costliest_link,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_section_argument(parser, SECTIONS)
    parser.add_argument("--visitors", type=int, default=60, help="number of clients in lecture")
    parser.add_argument("--hall", type=int, default=120, help="number of clients in hall")
    parser.add_argument("--uploads", type=int, default=30, help="uploads in each round of strain")
    parser.add_argument("--megabytes", type=int, default=2500, help="the server's memory limit in strain")
    parser.add_argument("--soak", type=float, default=0, help="seconds for which strain is repeated")
    parser.add_argument("--crowds", type=int, nargs="+", default=[140, 170, 200], help="sizes for capacity")
    parser.add_argument("--others", type=int, default=30, help="ordinary clients in fairness and memory")
    parser.add_argument("--heavy", type=int, default=10, help="clients with expensive jobs in fairness")
    parser.add_argument("--rows", type=int, default=50_000, help="rows of each upload")
    parser.add_argument("--rounds", type=int, default=10, help="rounds of connecting and disconnecting")
    parser.add_argument("--seconds", type=float, default=15, help="duration of each measurement")
    parser.add_argument("--finish", action="store_true", help="run the costliest link to completion")
    args = parser.parse_args()
    benchmarks = select_sections(parser, SECTIONS, args.sections)
    print_environment()
    for benchmark in benchmarks:
        asyncio.run(benchmark(args))


if __name__ == "__main__":
    main()
