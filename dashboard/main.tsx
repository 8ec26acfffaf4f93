import { render } from "preact";
import { App } from "./shell/app.tsx";
import { keepFocus } from "./shell/focus.ts";
import { followAddress } from "./state/place.ts";

followAddress();
keepFocus();
render(<App />, document.body);
