import { setTitle } from "../core/router.js";
import { nowBoard } from "../parts/now.js";

const MOST = 200;

export const nowPage = () => ({
  element: nowBoard({ limit: MOST, isPage: true }),
  update: () => setTitle("Happening now"),
});
