// It is run from the repository's root, so that it also reaches the agents in tests/interop.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["**/dist", "**/src/openapi.ts"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
);
