"""metal_cpp.py FOLDER: compares the back end's selectors, classes and constants with Apple's metal-cpp."""

import ast
import re
import sys
from collections import defaultdict
from pathlib import Path

BACK_END = Path(__file__).resolve().parents[2] / "src/runtime/backends/metal"

#: Apple's names for the back end's constants.
CONSTANTS = {
    "family_apple7": ["GPUFamilyApple7"],
    "math_mode_safe": ["MathModeSafe"],
    "functions_precise": ["MathFloatingPointFunctionsPrecise"],
    "usage_read_write": ["ResourceUsageRead", "ResourceUsageWrite"],
    "status_completed": ["CommandBufferStatusCompleted"],
    "status_error": ["CommandBufferStatusError"],
    "shared": ["ResourceStorageModeShared"],
    "gpu_only": ["ResourceStorageModePrivate"],
}
#: Those of Metal's integer types that are Kiln's own choice.
OWN_CONSTANTS = {"marker_bytes", "group_items"}
#: metal-cpp wraps another method of Foundation's for this, and is older than macOS 27.
UNKNOWN = {"stringWithUTF8String:", "LanguageVersion4_1"}
#: A result in a register may be ignored, and these are narrower than one, or in another.
NARROW_RESULTS = {"bool", "int", "double", "float"}
ALIASES = {"CFTimeInterval": "double", "BOOL": "bool"}


def read(folder: Path) -> str:
    return "".join(path.read_text() for path in sorted(folder.rglob("*.[ch]pp")))


def evaluate(text: str) -> int:
    match ast.parse(text, mode="eval").body:
        case ast.BinOp(ast.Constant(int(number)), ast.LShift(), ast.Constant(int(shift))):
            return number << shift
    return int(text, 0)


def register_of(result: str) -> str:
    result = ALIASES.get(result, result)
    return result if result in NARROW_RESULTS or result == "void" else "a word"


def compare_messages(apple: str, kiln: str) -> list[str]:
    selectors = dict(re.findall(r'_PRIVATE_DEF_SEL\((\w+),\s*"([^"]+)"', apple))
    results = defaultdict(set)
    for result, key in re.findall(r"sendMessage(?:Safe)?<([^>]+)>\(.*?_PRIVATE_SEL\((\w+)\)", apple):
        results[selectors.get(key)].add(register_of(result))
    sent = set(re.findall(r'send<\s*"([^"]+)"(?:,\s*([^>]+))?>', kiln))
    problems = [] if sent else ["the back end sends no message"]
    for selector, result in sorted(sent):
        if selector not in selectors.values() and selector not in UNKNOWN:
            problems.append(f"Apple has no selector {selector}")
        elif results[selector] and register_of(result or "void") not in results[selector]:
            problems.append(f"{selector} gives {results[selector]}, not {result or 'void'}")
    classes = re.findall(r'(?:find_class|create)\("(\w+)"\)', kiln)
    problems += [f"Apple has no class {name}" for name in classes if f"_DEF_CLS({name})" not in apple]
    functions = re.findall(r'bind\(\S+ "(MTL\w+)"', kiln)
    return problems + [f"Apple has no function {name}" for name in functions if f" {name}()" not in apple]


def compare_constants(apple: str, kiln: str) -> list[str]:
    theirs = dict(re.findall(r"^\s+(\w+) = ([\dxa-fA-F <]+),$", apple, re.MULTILINE))
    ours = dict(re.findall(r"constexpr (?:UInteger|std::int64_t) (\w+) = (\w+);", kiln))
    for members in re.findall(r"enum class \w+ : UInteger \{([^}]*)\}", kiln):
        ours |= dict(re.findall(r"(\w+) = (\w+)", members))
    names = dict(CONSTANTS)
    for major, minor, code in re.findall(r'\{"(\d)\.(\d)", (0x\w+),', kiln):
        if (version := f"LanguageVersion{major}_{minor}") not in UNKNOWN:
            ours[version], names[version] = code, [version]
    problems = [
        f"{name} is in only one of the back end and this test"
        for name in (ours.keys() - OWN_CONSTANTS) ^ names.keys()
    ]
    for name in sorted(ours.keys() & names.keys()):
        if (value := sum(evaluate(theirs[part]) for part in names[name])) != int(ours[name], 0):
            problems.append(f"{name} is {ours[name]}, but Apple has {value}")
    return problems


def main() -> None:
    apple, kiln = read(Path(sys.argv[1])), read(BACK_END)
    if problems := compare_messages(apple, kiln) + compare_constants(apple, kiln):
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
