import { get, overview } from "./core/api.js";
import { startRouter } from "./core/router.js";
import { editsPage } from "./pages/edits.js";
import { eventPage } from "./pages/event.js";
import { hiddenPage } from "./pages/hidden.js";
import { homePage } from "./pages/home.js";
import { missingPage } from "./pages/missing.js";
import { nowPage } from "./pages/now.js";
import { overviewPage } from "./pages/overview.js";
import { photosPage } from "./pages/photos.js";
import { seriesListPage, seriesPage } from "./pages/series.js";
import { unlessReadOnly } from "./parts/editing.js";
import { offerNowPage } from "./parts/now.js";
import { searchBox } from "./parts/search.js";

document.querySelector(".brand").after(searchBox());

startRouter(document.getElementById("page"), [
  { path: /^(\/(?:events|stories)\/[^/]+)$/, page: eventPage },
  { path: /^\/series$/, page: seriesListPage },
  { path: /^\/series\/([^/]+)$/, page: seriesPage },
  { path: /^\/now$/, page: nowPage, keep: true },
  { path: /^\/photos$/, page: photosPage, keep: true },
  { path: /^\/overview$/, page: overviewPage },
  { path: /^\/edits$/, page: editsPage },
  { path: /^\/hidden$/, page: hiddenPage },
  { path: /^\/$/, page: homePage, keep: true },
  { path: /^/, page: missingPage },
]);

overview().then(
  ({ demo, has_pictures }) => {
    document.getElementById("demo").hidden = !demo;
    document.querySelector('.top a[href="/photos"]').hidden = !has_pictures;
  },
  () => {}, // The page itself reports a server that does not answer.
);
get("/now", { limit: 0 }).then(offerNowPage, () => {});
unlessReadOnly(document.querySelector('.top a[href="/edits"]'));
