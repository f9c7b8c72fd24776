/** Sets a key of a map, which forgets all but the `most` that were set last. */
export function keepRecent(map, key, value, most) {
  map.delete(key);
  map.set(key, value);
  if (map.size > most) map.delete(map.keys().next().value);
}
