"""Records the lowest number of Ready replicas of each workload, from a watch, so that no dip is too short to see."""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from support.kubernetes_api import KubernetesApi, Object, is_ready


class ReadyWatcher:
    """Start it before the first pod. A workload is the pods that share the label `app`."""

    def __init__(self, api: KubernetesApi) -> None:
        self._api = api
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._versions: dict[str, str] = {}
        self._ready: dict[str, set[str]] = defaultdict(set)
        self._lowest: dict[str, int] = {}
        self._pool = ThreadPoolExecutor(1)
        self._following = self._pool.submit(self._follow, api.version_of("pods"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        self._pool.shutdown(wait=False)

    def reset(self) -> None:
        """Start every record from the present count."""
        self._catch_up()
        with self._lock:
            self._lowest = {app: len(pods) for app, pods in self._ready.items()}

    def lowest(self) -> dict[str, int]:
        """By workload, since `reset`."""
        self._catch_up()
        with self._lock:
            return dict(self._lowest)

    def _catch_up(self) -> None:
        while True:
            listed = {pod["metadata"]["uid"]: pod["metadata"]["resourceVersion"] for pod in self._api.items("pods")}
            with self._lock:
                if listed == self._versions:
                    return
            if self._following.done():
                self._following.result()
            time.sleep(0.02)

    def _follow(self, version: str) -> None:
        while not self._stopped.is_set():
            for event in self._api.watch("pods", version):
                assert event["type"] != "ERROR", f"the watcher lost events: {event}"
                version = event["object"]["metadata"]["resourceVersion"]
                with self._lock:
                    self._record(event["object"], gone=event["type"] == "DELETED")

    def _record(self, pod: Object, *, gone: bool) -> None:
        uid, app = pod["metadata"]["uid"], pod["metadata"]["labels"]["app"]
        self._versions[uid] = pod["metadata"]["resourceVersion"]
        if gone:
            del self._versions[uid]
        if is_ready(pod) and not gone:
            self._ready[app].add(uid)
        else:
            self._ready[app].discard(uid)
        if app in self._lowest:
            self._lowest[app] = min(self._lowest[app], len(self._ready[app]))
