"""npuforge, installed outside the checkout in each way, does the main job.

`./dev test-install` makes the packages and runs this.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual.pages import blocks
from tests.program import DIGITS, LABELS, ROOT, SEVEN

BUILD = ROOT / "build/release"
DROP_INS = sorted(path.name for path in (BUILD / "compat").iterdir() if path.is_file())

CLASSIFY = """
import pickle, sys
import npuforge
model, image, labels = sys.argv[1:]
program = pickle.loads(pickle.dumps(npuforge.compile(model, target="a311d")))
(scores,) = npuforge.Session(program).run(program.read_input(image))
label: str = npuforge.read_labels(labels)[scores.argmax()]
print(label)
"""

CONSUMER = """
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
find_package(npuforge 0.1 REQUIRED)
add_executable(classify classify.cc)
target_link_libraries(classify PRIVATE npuforge::compile npuforge::io)
add_executable(generate generate.cc)
target_link_libraries(generate PRIVATE npuforge::llm)
"""

GENERATE = """
#include <npuforge/llm.h>
#include <iostream>
int main() {
  try {
    npuforge::LanguageModel model("absent");
    std::cout << model.generate(model.encode("Hi")).text;
  } catch (const npuforge::Error& error) {
    std::cout << error.what();
  }
}
"""


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*words, **variables):
    process = subprocess.run(
        list(map(str, words)), env=os.environ | variables, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def package(pattern):
    (path,) = (ROOT / "build/packages").glob(pattern)
    return path


def check_command(program):
    run(program, "compile", DIGITS, "--target", "a311d", "-o", "digits.npuf")
    assert "seven" in run(program, "run", "digits.npuf", SEVEN, "--labels", LABELS).splitlines()[2]
    # Only the server's own program can say that the pack is absent.
    serve = subprocess.run([program, "serve", "absent", "--port", "0"], capture_output=True)
    assert (serve.returncode, serve.stderr[:17]) == (2, b"npuforge: absent:")


def check_drop_ins(prefix, folder):
    assert "librknnrt.so" in DROP_INS
    for name in DROP_INS:
        assert [path for path in prefix.rglob(name) if path.is_file()] == [folder / name]
        assert "not found" not in run("ldd", "-r", folder / name)
        if name.endswith(".so"):
            run(sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", folder / name)
        else:
            assert os.access(folder / name, os.X_OK)
    assert (folder / "include/rknn_api.h").is_file()


def check_prefix(prefix):
    check_command(prefix / "bin/npuforge")
    check_drop_ins(prefix, prefix / "lib/npuforge/compat")
    shutil.copy(ROOT / "examples/classify/classify.cc", ".")
    Path("CMakeLists.txt").write_text(CONSUMER)
    Path("generate.cc").write_text(GENERATE)
    run("cmake", "-S", ".", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    assert run("build/classify", DIGITS, SEVEN, LABELS).startswith("seven ")
    assert run("build/generate").startswith("absent:")
    for file in prefix.rglob("*.cmake"):
        assert str(ROOT) not in file.read_text()


def pip_install(requirement, **variables):
    venv = Path("venv").resolve()
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    run(*pip, "install", "--no-compile", requirement, **variables)
    return venv


def check_environment(venv):
    python = venv / "bin/python"
    check_command(venv / "bin/npuforge")
    Path("classify.py").write_text(CLASSIFY)
    assert run(python, "classify.py", DIGITS, SEVEN, LABELS) == "seven\n"
    # The manual's example compiles a C++ kernel, with headers that the package has to carry.
    guide = blocks(ROOT / "docs/guides/xdna.md")
    Path("dim.py").write_text("".join(block.text for block in guide if block.language == "python"))
    assert run(python, "dim.py", XDG_CACHE_HOME=str(Path.cwd())) == "50 50\n"
    folder = run(python, "-m", "npuforge.compat").strip()
    check_drop_ins(venv, Path(folder))
    run(
        python,
        "-c",
        "import rknnlite.api, tosa_reference_model, tosa_tools.tosa_reference_model",
        PYTHONPATH=folder,
    )
    run(python, "-c", "import importlib.util as u; assert not u.find_spec('rknnlite')")


def test_cmake_install_can_be_moved_and_found(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "first")
    check_prefix(Path("first").rename(tmp_path / "moved"))


def test_deb(tmp_path):
    run("dpkg-deb", "--extract", package("*.deb"), "root")
    check_prefix(tmp_path / "root/usr")
    assert "libfmt" in run("dpkg-deb", "--field", package("*.deb"), "Depends")


def test_wheel():
    venv = pip_install(package("*manylinux*.whl"))
    check_environment(venv)
    run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        "venv/bin/python",
        "classify.py",
    )
    assert list(venv.rglob("npuforge/_native.pyi"))

    files = [path for path in venv.glob("lib/*/site-packages/npuforge*/**/*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert len(binaries) >= len(DROP_INS) + 2
    for binary in binaries:
        from_system = set(re.findall(rf"(\S+)\.so\S* => (?!{venv})", run("ldd", binary)))
        assert from_system <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}, binary


def test_pip_from_git(tmp_path):
    """This installs the last commit, not the working tree."""
    cached = {
        "CXX": "c++",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_BASEDIR": str(tmp_path),
    }
    check_environment(pip_install(f"git+file://{ROOT}", TMPDIR=str(tmp_path), **cached))
