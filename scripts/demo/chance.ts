/** One of the items. Those near the start come up most, as popular pages do. */
export function pick<Item>(items: readonly [Item, ...Item[]]): Item {
  return items[Math.floor(Math.random() ** 2 * items.length)] ?? items[0];
}
