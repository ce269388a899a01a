import { defineConfig } from "vitest/config";

export default defineConfig({
  build: {
    outDir: "bridge_web/static",
    emptyOutDir: true,
    // What the first page needs comes in one request, however many of the later pages share it.
    rolldownOptions: { output: { codeSplitting: { groups: [{ name: "panel", tags: ["$initial"] }] } } },
    modulePreload: { polyfill: false },
    // The bundle is committed and shipped, so the licences of the libraries in it go along.
    license: { fileName: "THIRD-PARTY-NOTICES.md" },
  },
  test: { environment: "happy-dom", include: ["src/**/*.test.ts"] },
});
