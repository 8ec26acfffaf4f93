import { existsSync } from "node:fs";
import { join } from "node:path";
import { installOnce } from "./lock.mjs";
import {
  hasMicromamba,
  installFromCondaForge,
  outputOf,
  prependToPath,
  SetupError,
  say,
  step,
  TOOLCHAIN,
} from "./shell.mjs";

const RUST_VERSION = "1.96.0";
const WASM_TARGET = "wasm32-unknown-unknown";
/** The command must match the crate, which wasm/Cargo.toml pins. */
const WASM_BINDGEN_VERSION = "0.2.129";

/** Puts Rust for wasm32, wasm-pack and wasm-bindgen on PATH, installing what is absent. */
export function ensureRust(): void {
  prependToPath(join(TOOLCHAIN, "bin"));
  prependToPath(join(TOOLCHAIN, "rust/bin"));
  installOnce(rustTargetsWasm, installRust);
  installOnce(
    () => outputOf("wasm-pack", ["--version"]) !== undefined,
    () => cargoInstall("wasm-pack"),
  );
  installOnce(
    () => outputOf("wasm-bindgen", ["--version"]) === `wasm-bindgen ${WASM_BINDGEN_VERSION}`,
    () => cargoInstall("wasm-bindgen-cli", "--version", WASM_BINDGEN_VERSION),
  );
}

function rustTargetsWasm(): boolean {
  const minor = (version: string | undefined) => Number(/1\.(\d+)/.exec(version ?? "")?.[1]);
  if (!(minor(outputOf("rustc", ["--version"])) >= minor(RUST_VERSION))) return false;
  const libraries = outputOf("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]);
  return libraries !== undefined && existsSync(libraries);
}

function installRust(): void {
  if (hasMicromamba()) {
    say(`installing Rust ${RUST_VERSION} for wasm32 into .toolchain/ (1.9 GB)`);
    installFromCondaForge("rust", [
      `rust=${RUST_VERSION}`,
      `rust-std-${WASM_TARGET}=${RUST_VERSION}`,
      "wasm-pack",
    ]);
    return;
  }
  if (outputOf("rustup", ["--version"]) === undefined) {
    throw new SetupError(
      "Building the engine needs Rust. Install rustup or micromamba, then run this again.",
    );
  }
  process.env.RUSTUP_HOME = join(TOOLCHAIN, "rustup");
  process.env.RUSTUP_TOOLCHAIN = RUST_VERSION;
  if (existsSync(process.env.RUSTUP_HOME) && rustTargetsWasm()) return;
  say(`installing Rust ${RUST_VERSION} for wasm32 into .toolchain/ with rustup`);
  const parts = ["--profile", "minimal", "--component", "clippy,rustfmt", "--target", WASM_TARGET];
  step("rustup", ["toolchain", "install", RUST_VERSION, "--no-self-update", ...parts]);
}

function cargoInstall(crate: string, ...args: string[]): void {
  say(`building ${crate} into .toolchain/ (once; it takes a few minutes)`);
  // An unoptimised build is several times quicker to make and quick enough to run.
  const quickly = ["--debug", "--config", "profile.dev.debug=false"];
  step("cargo", ["install", crate, ...args, "--locked", "--force", ...quickly, "--root", TOOLCHAIN]);
}
