"""Installs a policy's Debian package on other kernels, under QEMU, reboots, uses and removes it.

Give it Debian's packages of cloud kernels, as `apt-get download linux-image-...-cloud-amd64` gets
them. The guest is made of this Debian machine's systemd, dpkg, iperf3 and tc. It also needs
qemu-system-x86, busybox-static, e2fsprogs, make and clang, but no rights. The guest has no network
but its own loopback, and runs kernel_guest.sh. The exit status is 1 if a target is missed.
"""

import argparse
import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernel_variants import write_variant
from targets import CCPIPE, Row, report

from ccpipe.network.runtime.scheme import policy_path

RATE_MBPS = 20  # as in kernel_guest.sh
PROGRAMS = ("systemctl", "dpkg", "dpkg-deb", "dpkg-split", "start-stop-daemon", "ldconfig", "tar")
PROGRAMS += ("sh", "rm", "rmdir", "install", "diff", "make", "iperf3", "tc")
DEPENDENCIES = ("base-files", "libbpf1", "libc6", "systemd")
UNITS = Path("/usr/lib/systemd/system")
CHECK = """
[Service]
Type=oneshot
ExecStart=/bin/sh /guest.sh
ExecStopPost=/busybox/poweroff -f
"""


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def copy(source: str | Path, root: Path) -> None:
    (target := root / str(source)[1:]).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def copy_libraries(program: str | Path, root: Path) -> None:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", listing):
        copy(library, root)


def build_packages(policy: Path, root: Path) -> dict[str, str]:
    """The policy's, and those of other weights and other code, whose hashes it gives."""
    built = root.with_name("built")
    sources = {"first": policy} | {key: root.with_name(f"{key}.pt") for key in ("weights", "code")}
    hashes = {key: write_variant(policy, sources[key], key == "code") for key in list(sources)[1:]}
    for version, (key, source) in enumerate(sources.items(), 1):
        run(*CCPIPE, "export", source, "--target", "linux", "--out", built)
        run("make", "-sC", built, "deb", f"VERSION={version}")
        next(built.glob("*.deb")).rename(root / f"{key}.deb")
    shutil.copytree(built, root / "folder")
    shutil.copy(built / "ccpipe-kernel", root / "tools")  # it outlives the package
    copy_libraries(built / "ccpipe-kernel", root)
    return hashes


def make_root(root: Path) -> None:
    folders = "dev proc sys run tmp tools busybox usr/bin usr/sbin usr/lib usr/lib64 usr/share/doc"
    folders += " etc/default etc/sysctl.d etc/systemd/system var/log var/lib/dpkg/updates"
    folders += " usr/local/sbin usr/local/lib/systemd/system usr/local/share/doc"
    for name in (*folders.split(), f"{UNITS}/sysinit.target.wants"[1:]):
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    own = (UNITS.with_name("systemd"), UNITS.with_name("systemd-sysctl"))
    for program in (*own, *map(shutil.which, (*PROGRAMS, "busybox"))):
        copy(program, root)
        copy_libraries(program, root)
    for applet in run("busybox", "--list").split():
        (root / "busybox" / applet).symlink_to(shutil.which("busybox"))
    for unit in (*UNITS.glob("*.target"), UNITS / "systemd-sysctl.service"):
        copy(unit, root)
    units = root / str(UNITS)[1:]
    (units / "sysinit.target.wants/systemd-sysctl.service").symlink_to("../systemd-sysctl.service")
    (units / "check.service").write_text(CHECK)
    copy("/usr/lib/os-release", root)
    (root / "etc/machine-id").write_text(32 * "1" + "\n")
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    (root / "var/lib/dpkg/status").write_text(run("dpkg-query", "-s", *DEPENDENCIES))
    # These packages own the folders that ours shares, so dpkg leaves those in place.
    for file in Path("/var/lib/dpkg/info").iterdir():
        if re.fullmatch(rf"format|({'|'.join(DEPENDENCIES)})(:\w+)?\.list", file.name):
            copy(file, root)
    shutil.copy(Path(__file__).with_name("kernel_guest.sh"), root / "guest.sh")


def boot(package: Path, root: Path) -> tuple[str, str]:
    """The kernel's version, and what the guest printed."""
    unpacked, disk = root.with_name(package.stem), root.with_name(f"{package.stem}.ext4")
    run("dpkg-deb", "-x", package, unpacked)
    for name in ("sch_tbf", "inet_diag", "tcp_diag"):
        module = next(unpacked.rglob(f"{name}.ko*"))
        unpack = lzma.decompress if module.suffix == ".xz" else bytes
        (root / f"{name}.ko").write_bytes(unpack(module.read_bytes()))
    run("mke2fs", "-q", "-t", "ext4", "-d", root, disk, "160M")
    image = next(unpacked.glob("boot/vmlinuz-*"))
    machine = "-accel tcg -m 512 -nic none -nographic -device nvme,drive=root,serial=1"
    options = "console=ttyS0 quiet root=/dev/nvme0n1 rootwait rw init=/usr/lib/systemd/systemd"
    options += (
        " systemd.unit=check.service systemd.default_standard_output=tty systemd.show_status=0"
    )
    command = ["qemu-system-x86_64", *machine.split(), "-kernel", image, "-append", options]
    command += ["-drive", f"file={disk},format=raw,if=none,id=root"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    except subprocess.TimeoutExpired as late:
        done = late
    return image.name.removeprefix("vmlinuz-"), (done.stdout or b"").decode(errors="replace")


def judge(said: dict[str, str], hashes: dict[str, str]) -> Iterator[Row]:
    def policies(key: str) -> list[dict[str, Any]]:
        return json.loads(said[key])["policies"]

    def equal(figure: str, measured: object, target: object) -> Row:
        return Row(figure, str(measured), str(target), measured == target)

    def rise(first: str, last: str) -> int:
        before = {each["id"]: each["decisions"] for each in policies(first)}
        return sum(each["decisions"] - before[each["id"]] for each in policies(last))

    steps = (
        "install",
        "upgrade_weights",
        "upgrade_code",
        "purge",
        "make_install",
        "make_uninstall",
    )
    yield equal(
        "exit statuses of dpkg and make", [int(said[step]) for step in steps], [0] * len(steps)
    )
    for key in ("installed", "booted"):
        yield equal(f"state once {key}", [each["state"] for each in policies(key)], ["loaded"])
    yield equal("the default that sysctl.d set at boot", said["default"], "ccpipe")
    listed, (stopped,) = json.loads(said["connections"])["connections"], policies("at_stop")
    figure = f"{stopped['decisions']} decisions, {len(listed)} connections listed"
    yield Row("before the stop", figure, "some", bool(stopped["decisions"] and listed))
    yield equal("decisions after the stop", rise("at_stop", "after_stop"), 0)
    cubic_mb = policies("shared")[0]["groups"]["cubic"]["bytes"] / 1e6
    yield Row("CUBIC's group at a share of 0", f"{cubic_mb:.1f} MB", "over 3 MB", cubic_mb > 3)
    yield equal("that share after an upgrade", policies("upgraded")[0]["share"], 0)
    for key, count in (("weights", 1), ("code", 2)):
        new = (held := policies(f"new_{key}"))[-1]
        holds = (new["weights_sha256"], len(held)) == (hashes[key], count) and new["decisions"] > 0
        yield Row(f"decisions after an upgrade of its {key}", str(new["decisions"]), "some", holds)
    yield equal("decisions after the removal", rise("at_purge", "after_purge"), 0)
    shares = [each["share"] for each in policies("made") if each["state"] == "loaded"]
    yield equal("the share that make install set", shares, [0.25])
    ends = [json.loads(said[key]) for key in said if key.endswith("_transfer")]
    rates = [each["end"].get("sum_received", {}).get("bits_per_second", 0) / 1e6 for each in ends]
    figure, measured = f"slowest of {len(ends)} transfers at {RATE_MBPS} Mbps", min(rates)
    yield Row(figure, f"{measured:.1f} Mbps", f"over {RATE_MBPS / 2:g}", measured > RATE_MBPS / 2)
    names = sorted({*said["names"].split()} - {"reno", "cubic"})
    left = [*policies("at_end"), *names, said["files_left"], said["units_left"]]
    yield equal("programs, names, files and units left", [each for each in left if each], [])
    yield equal("the kernel's warnings", said["warnings"] or "none", "none")


def rows(policy: str, packages: list[Path], folder: Path, verbose: bool) -> Iterator[Row]:
    make_root(root := folder / "root")
    hashes = build_packages(policy_path(policy), root)
    for package in packages:
        version, output = boot(package, root)
        said = dict(re.findall(r"@(\w+) (.*?)\r", output))
        if verbose or "warnings" not in said:
            print(output, file=sys.stderr)
        has_ended = "warnings" in said
        found = judge(said, hashes) if has_ended else [Row("runs to its end", "no", "yes", False)]
        yield from (row._replace(figure=f"{version}: {row.figure}") for row in found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="+", type=Path, metavar="KERNEL.deb")
    parser.add_argument("--policy", default="policy")
    parser.add_argument("--verbose", action="store_true", help="show the guest's console")
    given = parser.parse_args()
    needed = (*PROGRAMS, "busybox", "qemu-system-x86_64")
    if missing := [name for name in needed if not shutil.which(name)]:
        parser.error(f"there is no {', '.join(missing)} on the PATH; install that")
    with tempfile.TemporaryDirectory() as name:
        sys.exit(report(rows(given.policy, given.packages, Path(name), given.verbose)))
