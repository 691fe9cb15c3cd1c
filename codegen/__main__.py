"""`python -m codegen`, which `make format` runs."""

from grpc_tools import protoc

from codegen.files import PROTO, ROOT, generated

for file, text in generated().items():
    file.write_text(text, encoding="utf-8")
source = ROOT / "pipeline"
outputs = [f"--{kind}_out={source}" for kind in ("python", "pyi", "grpc_python")]
well_known_types = protoc._get_resource_file_name("grpc_tools", "_proto")
raise SystemExit(protoc.main(["protoc", f"-I{source}", f"-I{well_known_types}", *outputs, str(PROTO)]))
