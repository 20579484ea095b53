import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'

const target = `${process.platform}-${process.arch}`

/** All that the bundles do not hold: the native modules, the image library and ripgrep, for this platform only. */
const MODULES = [
  'better-sqlite3/{package.json,LICENSE,lib/**}',
  `better-sqlite3/prebuilds/${target}.node`,
  'node-pty/{package.json,LICENSE,lib/**}',
  `node-pty/prebuilds/${target}/**`,
  // These are sent to other machines.
  'node-pty/prebuilds/{linux,darwin}-*/**',
  '@napi-rs/keyring/**',
  `@napi-rs/keyring-${target}{,-gnu,-msvc}/**`,
  '@silvia-odwyer/photon-node/**',
  '@vscode/ripgrep/**',
  `@vscode/ripgrep-${target}/**`,
  '!**/*.{pdb,map,md,ts}',
]

function finishFolder({ appOutDir, packager }) {
  rmSync(join(packager.getResourcesDir(appOutDir), 'default_app.asar'), { force: true })
  if (process.platform === 'linux') symlinkSync('resources/bin/offshoot', join(appOutDir, 'offshoot'))
}

/** electron-builder's configuration. Each platform is built on itself, from the Electron that the tests ran on. */
export const builderConfig = (electronDist, electronVersion) => ({
  appId: 'app.offshoot.desktop',
  electronDist,
  electronVersion,
  electronLanguages: ['en', 'en-US'],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: electron-builder fills these in
  artifactName: 'offshoot-${version}-${os}-${arch}.${ext}',
  directories: { output: 'dist', buildResources: 'resources' },
  icon: 'resources/icon.png',
  publish: null,
  // Programs and native modules cannot be started from inside an archive, and the rest is only a few bundles.
  asar: false,
  files: [
    'out/{main,preload,renderer}/**',
    'build/{offshoot,electron,paths,platform,processes,route,system-packages,window}.js',
    '!**/.inputs',
    { from: 'node_modules', to: 'node_modules', filter: MODULES },
  ],
  // With these two the builder leaves the modules to the list above, which needs no rebuild and no `electron` package.
  beforeBuild: () => false,
  extraMetadata: { dependencies: null, desktopName: 'offshoot.desktop' },
  extraResources: [
    { from: 'build/package', to: 'bin', filter: process.platform === 'win32' ? 'offshoot.cmd' : 'offshoot' },
    'LICENSE',
  ],
  afterPack: finishFolder,
  linux: { target: 'dir', executableName: 'offshoot-app', category: 'Development' },
  // The builder's default here is --no-sandbox.
  appImage: { executableArgs: [] },
  // With no certificate the app is signed ad hoc, without which Apple silicon would not start it.
  mac: {
    target: 'dmg',
    category: 'public.app-category.developer-tools',
    ...(!process.env.CSC_LINK && { identity: '-', hardenedRuntime: false }),
  },
  win: { target: 'nsis' },
  nsis: { oneClick: false },
})
