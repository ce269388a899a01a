import { defineConfig } from "vite";

export default defineConfig({
  build: { outDir: "bridge_web/static", emptyOutDir: true, modulePreload: { polyfill: false } },
});
