import { join } from 'node:path'
import tailwindcss from '@tailwindcss/vite'
import react from '@vitejs/plugin-react'
import { defineConfig, type UserConfig } from 'electron-vite'
import { normalizePath, type Plugin, type Rolldown } from 'vite'
import { outDir, root } from './build/paths.js'

/** The entries, and the chunks that they can reach. */
function reachedFrom(entries: string[], bundle: Rolldown.OutputBundle): Rolldown.OutputChunk[] {
  const reached = new Set(entries)
  const chunks: Rolldown.OutputChunk[] = []
  for (const file of reached) {
    const chunk = bundle[file]
    if (chunk?.type !== 'chunk') continue
    chunks.push(chunk)
    for (const next of [...chunk.imports, ...chunk.dynamicImports]) reached.add(next)
  }
  return chunks
}

/** Lists in `machine.json` the files that another machine needs in order to serve a workspace. */
const listMachineFiles: Plugin = {
  name: 'offshoot:list-machine-files',
  generateBundle(_options, bundle) {
    const files = reachedFrom(['machine.js'], bundle).map(({ fileName }) => fileName)
    this.emitFile({ type: 'asset', fileName: 'machine.json', source: JSON.stringify(files) })
  },
}

/** Fails the build if an entry that runs on plain Node can reach Electron, by any chain of chunks. */
function keepElectronOutOf(entries: string[]): Plugin {
  return {
    name: 'offshoot:keep-electron-out',
    generateBundle(_options, bundle) {
      for (const { fileName, imports } of reachedFrom(entries, bundle))
        if (imports.includes('electron')) this.error(`${fileName} imports electron, but has to run without it`)
    },
  }
}

/** What is loaded in one go on the way to a first request: these modules, with all that they import statically. */
const STAGES = {
  host: ['host/index.ts'],
  main: ['main/index.ts'],
  cli: ['cli/index.ts'],
  program: ['cli/program.ts'],
  engine: ['engine/app/core.ts', 'engine/app/service.ts', 'engine/app/host-link.ts', 'engine/runtime/hosts/schemas.ts'],
}
/** What these can ever import shares no chunk with what they cannot, such as the store. */
const KEPT_APART = { child: ['host/index.ts'], machine: ['host/machine.ts'] }

/**
 * Node pays for each file, and the bundler would cut start-up into a hundred, one for each set of lazy imports that share some
 * code. This makes one chunk for each set of stages instead.
 */
function chunkByStages(): Rolldown.CodeSplittingNameFunction {
  let sets: [name: string, modules: Set<string>][] | undefined
  return (id, graph) => {
    const follow = (table: Record<string, string[]>, edges: ('importedIds' | 'dynamicallyImportedIds')[]) =>
      Object.entries(table).map(([name, files]): [string, Set<string>] => {
        const reached = new Set(files.map((file) => normalizePath(join(root, 'src', file))))
        for (const module of reached)
          for (const edge of edges) for (const next of graph.getModuleInfo(module)?.[edge] ?? []) reached.add(next)
        return [name, reached]
      })
    sets ??= [...follow(STAGES, ['importedIds']), ...follow(KEPT_APART, ['importedIds', 'dynamicallyImportedIds'])]
    const names = sets.flatMap(([name, reached]) => (reached.has(id) ? name : []))
    // An entry acts when it loads, and main needs Electron, so neither may come along with code that a lazy import shares.
    const isEntry = !graph.getModuleInfo(id)?.importers.length
    return !isEntry && (names.includes('host') || names.includes('engine')) ? names.join('-') : null
  }
}

// The targets are those of the oldest supported runtimes: Node 22.19 and Electron 41.
const config: UserConfig = {
  main: {
    plugins: [keepElectronOutOf(['cli.js', 'host.js', 'machine.js']), listMachineFiles],
    // The `main` of jsonc-parser is a UMD file whose requires a bundler cannot follow.
    ssr: { resolve: { mainFields: ['module', 'main'] } },
    build: {
      outDir: join(outDir, 'main'),
      target: 'node22.19',
      license: { fileName: 'LICENSES.md' },
      minify: true,
      rolldownOptions: {
        input: {
          index: 'src/main/index.ts',
          cli: 'src/cli/index.ts',
          host: 'build/host-entry.js',
          machine: 'src/host/machine.ts',
        },
        // Chunks sit beside the entries, so `import.meta.dirname` is the same wherever a module lands.
        output: {
          chunkFileNames: '[name]-[hash].js',
          keepNames: true,
          codeSplitting: {
            groups: [{ debugName: 'stages', name: chunkByStages(), includeDependenciesRecursively: false }],
          },
        },
      },
    },
  },
  preload: {
    build: {
      outDir: join(outDir, 'preload'),
      // A sandboxed preload has to be CommonJS.
      rolldownOptions: { input: 'src/preload/index.ts', output: { format: 'cjs', entryFileNames: 'index.cjs' } },
    },
  },
  renderer: {
    plugins: [react(), tailwindcss()],
    build: {
      outDir: join(outDir, 'renderer'),
      target: 'chrome146',
      license: { fileName: 'LICENSES.md' },
      minify: true,
      // Inlined assets would need `data:` in the content security policy.
      assetsInlineLimit: 0,
      chunkSizeWarningLimit: 2000,
    },
  },
}

// build/bundles.js names the targets that it wants.
const wanted = process.env.OFFSHOOT_TARGETS?.split(',') ?? Object.keys(config)

export default defineConfig(Object.fromEntries(Object.entries(config).filter(([target]) => wanted.includes(target))))
