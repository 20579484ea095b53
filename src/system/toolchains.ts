import { existsSync } from 'node:fs'
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path'
import { isWithin } from './paths'
import { smallText } from './sensitive-paths'

const words = (text: string) => text.trim().split(/\s+/)

const SYSTEM_FOLDERS = words(`
  /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /dev /proc /sys /nix /gnu /snap
  /System /Library /Applications /private/etc`)

/** Relative to the user's home. Where a tool keeps history or keys beside its programs, only the programs are named. */
const IN_HOME = words(`
  .nvm .fnm .volta .nodenv .bun/bin .bun/install .deno/bin .yarn .npm/_cacache .pnpm-store .node-gyp .nvmrc
  .pyenv .virtualenvs .conda/envs .conda/pkgs miniconda3 miniforge3 anaconda3 .python-version
  .rustup .cargo/bin .cargo/registry .cargo/git .cargo/env go/bin go/pkg sdk .goenv
  .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .gradle/jdks .sdkman .jdks .jenv .ivy2/cache
  .rbenv .rvm .gem/ruby .dotnet .nuget/packages .ghcup .opam .asdf .tool-versions .nix-profile .config/mise
  .local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/pnpm
  .local/share/fnm .local/share/mise .local/share/virtualenvs .local/share/gem
  .cache/pip .cache/uv .cache/pypoetry .cache/yarn .cache/node .cache/ms-playwright
  Library/pnpm Library/Python Library/Java Library/Developer Library/Caches/ms-playwright
  .gitconfig .config/git .claude/skills`)

/** Builds need the mirrors that these name, but some people keep a password there too. */
const SETTINGS_IN_HOME = words('.m2/settings.xml .m2/toolchains.xml .gradle/gradle.properties')
/** A sandbox's home has these without their credentials. */
export const REGISTRY_SETTINGS = words(`
  .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .condarc
  .cargo/config.toml .cargo/config .config/go/env`)
const CERTIFICATE = /^\s*(?:cafile|cert|cainfo|ssl_verify|(?:https)?CaFilePath)\s*[=:\s]\s*["']?([~/][^"'\r\n]*)/gim
const SECRET = /passw|passphrase|token|secret|api.?key|authorization|:\/\/[^/\s]+@/i

const LIBRARY_FOLDERS = words('lib lib64 libexec pkg versions installs')

const VARIABLES = words(`
  JAVA_HOME MAVEN_HOME GOROOT GOMODCACHE RUSTUP_HOME NVM_DIR PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX ANDROID_HOME DOTNET_ROOT
  PLAYWRIGHT_BROWSERS_PATH GIT_CONFIG_GLOBAL SSL_CERT_FILE NODE_EXTRA_CA_CERTS SSL_CERT_DIR CURL_CA_BUNDLE
  REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO npm_config_cafile NPM_CONFIG_CAFILE`)

export function isSystemPath(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(folder, path))
}

/** The part of an environment that `toolchainPaths` goes by. It holds no keys. */
export function toolchainVariables(env: NodeJS.ProcessEnv): Record<string, string | undefined> {
  return Object.fromEntries(['PATH', ...VARIABLES].map((name) => [name, env[name]]))
}

/** What builds, tests and git need beside the system's folders: programs, package caches, settings. They need not exist. */
export function toolchainPaths(home: string, env: Record<string, string | undefined>): string[] {
  const known = IN_HOME.map((path) => join(home, path))
  const absolute = (paths: string[]) => paths.filter(isAbsolute).map((path) => resolve(path))
  const programs = absolute((env.PATH ?? '').split(delimiter))
  // Programs need the libraries beside their `bin`, unless the folder is somebody's project or is listed piece by piece.
  const installations = programs
    .filter((folder) => /^(s?bin|shims)$/.test(basename(folder)))
    .map(dirname)
    .filter((folder) => LIBRARY_FOLDERS.some((name) => existsSync(join(folder, name))))
    .filter((folder) => !existsSync(join(folder, '.git')) && !known.some((path) => isWithin(folder, path)))
  return [
    ...known,
    ...programs,
    ...installations,
    ...absolute(VARIABLES.map((name) => env[name] ?? '')),
    ...SETTINGS_IN_HOME.map((path) => join(home, path)).filter((path) => !SECRET.test(smallText(path))),
    ...REGISTRY_SETTINGS.flatMap((path) => certificatesIn(join(home, path), home)),
    ...['.gitconfig', '.config/git/config'].flatMap((path) => namedByGitConfig(join(home, path), home)),
  ].filter((path) => !isWithin(path, home))
}

function certificatesIn(file: string, home: string): string[] {
  return [...smallText(file).matchAll(CERTIFICATE)].map(([, path = '']) =>
    resolve(path.trim().replace(/^~/, () => home)),
  )
}

function namedByGitConfig(file: string, home: string): string[] {
  const settings = smallText(file).matchAll(
    /^\s*(?:path|excludesfile|attributesfile|hookspath|sslcainfo)\s*=\s*"?([^"#;\r\n]+)/gim,
  )
  return [...settings].map(([, path = '']) =>
    resolve(
      dirname(file),
      path.trim().replace(/^~(?=\/)/, () => home),
    ),
  )
}
