// The rules for what may import what and who may ask for the platform, which `npm run lint` checks. docs/architecture.md draws them.
import { readdirSync, readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { join, posix, sep } from 'node:path'
import { parseSync } from 'oxc-parser'

/** For each folder of `src/`: the paths of ours that it may import, and whether it may use `node` and `electron`. */
const MAY_IMPORT = {
  protocol: [],
  system: ['protocol', 'node'],
  workspace: ['protocol', 'system', 'node'],
  host: ['protocol', 'system', 'workspace', 'node'],
  engine: ['protocol', 'system', 'workspace/interface', 'node'],
  remote: ['protocol', 'system', 'engine', 'node'],
  cli: ['protocol', 'system', 'engine', 'remote', 'node'],
  main: ['protocol', 'system', 'engine', 'remote', 'node', 'electron'],
  preload: ['protocol', 'electron'],
  renderer: ['protocol'],
}

/** The layers of a folder, lowest first. Each may import those before it, and only an entry lies outside them. */
const LAYERS = {
  engine: ['store', 'config', 'policy', 'runtime', 'features', 'app'],
  renderer: ['client', 'ui', 'state', 'features', 'pages', 'app'],
}

const PLATFORM_SEAM = 'system/platform/'
/** The ways to find out which operating system this is. */
const ASKS_FOR_PLATFORM = [
  /\bprocess\??\.platform\b|\bprocess\[.platform.\]|\bos\.(platform|type)\(/,
  /\{[^{}]*\bplatform\b[^{}]*\}\s*=\s*process\b/,
  /\{[^{}]*\b(platform\b|type\s*(,|as\b|(?=\})))[^{}]*\}\s*from '(node:)?(os|process)'/,
  /\bplatform\.name\s*[!=]==/,
]

function importsOf(file, text) {
  const { module } = parseSync(file, text)
  const written = [
    ...module.staticImports.map(({ moduleRequest, entries }) => ({
      name: moduleRequest.value,
      typeOnly: entries.length > 0 && entries.every(({ isType }) => isType),
    })),
    ...module.staticExports
      .flatMap(({ entries }) => entries)
      .flatMap(({ moduleRequest, isType }) => (moduleRequest ? { name: moduleRequest.value, typeOnly: isType } : [])),
    ...module.dynamicImports.map(({ moduleRequest: { start, end } }) => ({ name: text.slice(start + 1, end - 1) })),
  ]
  return written.flatMap(({ name, typeOnly }) => {
    if (isBuiltin(name)) return { file, target: 'node', typeOnly }
    if (/^electron(\/|$)/.test(name)) return { file, target: 'electron', typeOnly }
    const target = posix.join(posix.dirname(file), name)
    // Packages, and the resources beside `src/`, are open to all.
    return name.startsWith('.') && !target.startsWith('../') ? { file, target, typeOnly } : []
  })
}

function crossing({ file, target }) {
  const [[top, layer], [, targetLayer]] = [file.split('/'), target.split('/')]
  const isIn = (folder) => `${target}/`.startsWith(`${folder}/`)
  const [allowed = [], layers] = [MAY_IMPORT[top], LAYERS[top]]
  if (!isIn(top)) return !allowed.some(isIn) && `${top} may import only: ${allowed.join(', ') || 'itself'}`
  if (!layers || file === `${top}/main.tsx`) return false
  if (layers.includes(layer) && layers.indexOf(targetLayer) <= layers.indexOf(layer)) return false
  return `the layers of ${top} are ${layers.join(' < ')}, and each may import only those below it`
}

/** The two folders, side by side in one parent, between which an import goes. */
function foldersCrossed({ file, target }) {
  const [from, to] = [file.split('/').slice(0, -1), target.split('/').slice(0, -1)]
  const depth = from.findIndex((part, index) => part !== to[index])
  return depth >= 0 && depth < to.length && [from, to].map((parts) => parts.slice(0, depth + 1).join('/'))
}

function circles(imports) {
  const edges = imports.flatMap((one) => {
    const folders = !one.typeOnly && foldersCrossed(one)
    return folders ? { ...one, from: folders[0], to: folders[1] } : []
  })
  const leaving = new Map(edges.map(({ from }) => [from, new Set()]))
  for (const { from, to } of edges) leaving.get(from).add(to)
  const reaches = (start, goal) => {
    const seen = new Set([start])
    for (const folder of seen) for (const next of leaving.get(folder) ?? []) seen.add(next)
    return seen.has(goal)
  }
  return edges
    .filter(({ from, to }) => reaches(to, from))
    .map((edge) => ({ ...edge, why: `${edge.to} leads back to ${edge.from}, which makes a circle` }))
}

/** Each place under the folder `src` that breaks a rule, as `{file, problem}`. */
export function layerFaults(src) {
  const sources = readdirSync(src, { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => ({ file: file.replaceAll(sep, '/'), text: readFileSync(join(src, file), 'utf8') }))
  const imports = sources
    .flatMap(({ file, text }) => importsOf(file, text))
    .map((one) => ({ ...one, why: crossing(one) }))
  const badImports = [...imports.filter(({ why }) => why), ...circles(imports.filter(({ why }) => !why))]
  const asking = sources.filter(
    ({ file, text }) => !file.startsWith(PLATFORM_SEAM) && ASKS_FOR_PLATFORM.some((way) => way.test(text)),
  )
  return [
    ...badImports.map(({ file, target, why }) => ({ file, problem: `imports ${target}, but ${why}` })),
    ...asking.map(({ file }) => ({ file, problem: `asks which system it runs on, but only ${PLATFORM_SEAM} may` })),
  ]
}
