/**
 * When the focused control leaves the page, as a removed filter's chip does, a browser sends the keyboard back to the
 * top. This moves it to what is left nearest: the control's panel, or else the view's heading.
 */
export function keepFocus(): void {
  let focused: Element | undefined;
  let panel: HTMLElement | null = null;
  addEventListener("focusin", ({ target }) => {
    focused = target as Element;
    panel = focused.closest("section");
  });
  new MutationObserver(() => {
    if (focused?.isConnected !== false || document.activeElement !== document.body) return;
    const next = panel?.isConnected ? panel : document.querySelector<HTMLElement>("h1");
    next?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
