const PATHS = {
  download: "M8 2.5v8m-3-3 3 3 3-3M3 13.5h10",
  refresh: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1M13 1.5v3h-3",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "m4.5 4.5 7 7m0-7-7 7",
  table: "M2.5 3.5h11v9h-11zM2.5 6.5h11M6.5 6.5v6",
  leave: "M6.5 2.5h-3v11h3M7 8h6.5M11 5.5 13.5 8 11 10.5",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
