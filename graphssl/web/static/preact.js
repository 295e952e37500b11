// The one place that names the third-party script. It sets every value as text, never as markup.
export * from "./vendor/htm-preact-3.1.1.js";
