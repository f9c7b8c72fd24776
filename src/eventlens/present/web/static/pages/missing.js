import { setTitle } from "../core/router.js";
import { failure } from "../parts/states.js";

export const missingPage = () => ({
  element: failure({ status: 404, message: "There is no page at this address." }),
  update: () => setTitle("Not found"),
});
