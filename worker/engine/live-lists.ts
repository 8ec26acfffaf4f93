// Lists that change under compiled programs. Wasm holds one version of them, and a request that began
// on another has the edits between the two undone or redone for it.
import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import { degraded } from "../util/log.ts";
import type { Engine } from "./engine.ts";
import { joinItems, type Lists } from "./rules-program.ts";

/** What a list is filled from. Text has a NUL after each item. */
export interface Filling {
  readonly items: Lists[string]["items"] | string;
}

export type ListEdit =
  /** Puts an entry in or takes it out. Undefined leaves it as the list was filled. */
  | { list: string; item: string; listed: boolean | undefined }
  /** Undefined is a feed that has not loaded. */
  | { list: string; filling: Filling | undefined };

/** It points toward the version in Wasm, so it is collected with the last request that began on it. */
export interface ListsVersion {
  /** These edits turn `base` into this version. */
  diff: { base: ListsVersion; edits: readonly ListEdit[] } | undefined;
}

interface List {
  kind: string;
  distance: number | undefined;
  filling: Filling | undefined;
  overruled: Map<string, boolean>;
}

interface Loaded {
  held: Wasm.RuleList;
  /** What the last refill replaced, so that going back for an earlier request costs nothing. */
  spare?: { held: Wasm.RuleList; filling: Filling | undefined };
}

export class LiveLists {
  /** The lists that start unloaded. */
  readonly feeds: readonly string[];
  latest: ListsVersion = { diff: undefined };
  #shown = this.latest;
  readonly #engine: Engine;
  readonly #lists = new Map<string, List>();
  /** A trap loses the instance, and these with it. */
  readonly #loaded = new WeakMap<Bindings, Map<string, Loaded>>();

  constructor(engine: Engine, lists: Lists, feeds: readonly string[] = []) {
    this.feeds = feeds;
    this.#engine = engine;
    for (const [name, { kind, items, distance }] of Object.entries(lists)) {
      const filling = feeds.includes(name) ? undefined : { items };
      this.#lists.set(name, { kind, distance, filling, overruled: new Map() });
    }
  }

  /** The latest version, for programs in another engine. */
  copyFor(engine: Engine): LiveLists {
    this.show();
    const copy = new LiveLists(engine, {}, this.feeds);
    for (const [name, list] of this.#lists)
      copy.#lists.set(name, { ...list, overruled: new Map(list.overruled) });
    return copy;
  }

  /** Gives a copy's Wasm memory back. */
  free(): void {
    for (const name of this.#lists.keys()) this.#mirror(name, ({ held }) => held.free());
  }

  has(name: string): boolean {
    return this.#lists.has(name);
  }

  /** Whether the version that is shown lacks this feed. */
  isUnloaded(name: string): boolean {
    return this.has(name) && this.#lists.get(name)?.filling === undefined;
  }

  /** What a list was filled from. Undefined for a feed that has not loaded. */
  filling(name: string, version?: ListsVersion): Filling | undefined {
    this.show(version);
    return this.#lists.get(name)?.filling;
  }

  /** Whether the latest version holds this very entry. */
  lists(name: string, item: string): boolean {
    this.show();
    return this.#engine.run(({ wasm }) => this.inWasm(wasm, name).lists(item));
  }

  /** Whether it would hold this entry if that had never been changed. */
  wasFilledWith(name: string, item: string): boolean {
    this.show();
    const undo = this.#apply({ list: name, item, listed: undefined });
    try {
      return this.lists(name, item);
    } finally {
      this.#apply(undo);
    }
  }

  /** Whether `in $name` is true of this item. */
  covers(name: string, item: string, version?: ListsVersion): boolean {
    this.show(version);
    return this.#engine.run(({ wasm }) => this.inWasm(wasm, name).covers(item));
  }

  /** Makes a new latest version. */
  change(edits: readonly ListEdit[]): void {
    this.latest = { diff: { base: this.latest, edits } };
    this.show();
  }

  /** Makes every program see this version. */
  show(version = this.latest): void {
    if (version === this.#shown) return;
    const path: ListsVersion[] = [];
    for (let step = version; step.diff; step = step.diff.base) path.push(step);
    for (const step of path.reverse()) {
      const edits = (step.diff?.edits ?? []).map((edit) => this.#apply(edit)).reverse();
      this.#shown.diff = { base: step, edits };
      step.diff = undefined;
      this.#shown = step;
    }
  }

  /** The list in this instance, which is filled on first use. Faulty items are then added to `problems`. */
  inWasm(wasm: Bindings, name: string, problems?: Wasm.RuleProblem[]): Wasm.RuleList {
    const loaded = this.#loaded.get(wasm) ?? new Map<string, Loaded>();
    this.#loaded.set(wasm, loaded);
    const held = loaded.get(name)?.held ?? build(wasm, this.#lists.get(name) as List, problems);
    if (!loaded.has(name)) loaded.set(name, { held });
    return held;
  }

  /** Returns the edit that undoes it. */
  #apply(edit: ListEdit): ListEdit {
    const list = this.#lists.get(edit.list) as List;
    if ("item" in edit) {
      const { item, listed } = edit;
      const before = list.overruled.get(item);
      if (listed === undefined) list.overruled.delete(item);
      else list.overruled.set(item, listed);
      this.#mirror(edit.list, ({ held }) => held.overrule(item, listed));
      return { list: edit.list, item, listed: before };
    }
    const before = list.filling;
    list.filling = edit.filling;
    this.#mirror(edit.list, (loaded, wasm) => {
      const { held, spare } = loaded;
      const isBack = spare !== undefined && edit.filling !== undefined && spare.filling === edit.filling;
      if (!isBack) spare?.held.free();
      loaded.spare = { held: isBack ? spare.held : build(wasm, list), filling: before };
      held.swap(loaded.spare.held);
    });
    return { list: edit.list, filling: before };
  }

  /** A trap must not leave a version half made. The next instance is filled from what is kept here. */
  #mirror(name: string, work: (loaded: Loaded, wasm: Bindings) => void): void {
    try {
      this.#engine.run(({ wasm }) => {
        const loaded = this.#loaded.get(wasm)?.get(name);
        if (loaded) work(loaded, wasm);
      });
    } catch (error) {
      degraded("engine", error);
    }
  }
}

function build(
  wasm: Bindings,
  { kind, distance, filling, overruled }: List,
  problems?: Wasm.RuleProblem[],
): Wasm.RuleList {
  const held = wasm.RuleList.ofKind(kind, distance) as Wasm.RuleList;
  const items = filling?.items ?? "";
  for (const problem of held.fill(typeof items === "string" ? items : joinItems(items))) {
    if (problems) problems.push(problem);
    else problem.free();
  }
  for (const [item, listed] of overruled) held.overrule(item, listed);
  return held;
}
