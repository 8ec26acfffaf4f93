import { render } from "preact";
import { App } from "./shell/app.tsx";
import { followAddress } from "./state/place.ts";

followAddress();
render(<App />, document.body);
