export { launchBrowser } from "../../scripts/toolchain/chromium.ts";
