/** Text as a pattern that matches just it, in JavaScript's syntax and in the Rules language's. Node 22 has no `RegExp.escape`. */
export const escapeRegExp = (text: string) =>
  text.replace(/[^\w\u0080-\uffff]/g, (mark) =>
    "^$\\.*+?()[]{}|/".includes(mark)
      ? `\\${mark}`
      : `\\x${mark.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
