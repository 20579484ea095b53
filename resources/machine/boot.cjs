// The first thing that Node runs on another machine. It says what the machine is, takes the workspace server from stdin
// unless that version is there already, and starts it. It must parse on a Node that is too old, in order to say so.
const fs = require('node:fs')
const path = require('node:path')

const [mark, version] = process.argv.slice(1)
const say = (news) => process.stdout.write(`\n${mark}${JSON.stringify(news)}\n`)
const fail = (error) => say({ problem: error.message })

function install(folder, line) {
  const draft = fs.mkdtempSync(`${folder}-`)
  for (const { name, data } of JSON.parse(line)) {
    fs.mkdirSync(path.dirname(path.join(draft, name)), { recursive: true })
    fs.writeFileSync(path.join(draft, name), require('node:zlib').gunzipSync(Buffer.from(data, 'base64')), {
      mode: 0o700,
    })
  }
  try {
    fs.renameSync(draft, folder)
  } catch (error) {
    // Another job on the same disk may have been quicker.
    fs.rmSync(draft, { recursive: true })
    if (!fs.existsSync(folder)) throw error
  }
}

function readLine() {
  return new Promise((resolve) => {
    let line = ''
    process.stdin.on('data', function take(chunk) {
      line += chunk
      if (!chunk.includes('\n')) return
      process.stdin.off('data', take).pause()
      resolve(line)
    })
  })
}

async function boot() {
  if (Number.parseInt(process.versions.node, 10) < 22)
    throw new Error(`Its Node is ${process.version}, and 22 or later is needed. Set "node" to the path of a newer one.`)
  const base = path.join(
    process.env.XDG_CACHE_HOME || path.join(require('node:os').homedir(), '.cache'),
    'offshoot-machine',
  )
  fs.mkdirSync(path.join(base, 'servers'), { recursive: true, mode: 0o700 })
  const platform = `${process.platform}-${process.arch}`
  const folder = path.join(base, 'servers', `${version}-${platform}`)
  if (!fs.existsSync(folder)) {
    say({ needs: platform })
    install(folder, await readLine())
  }
  await import(require('node:url').pathToFileURL(path.join(folder, 'machine.js')))
  process.stdin.resume()
  say({ ready: true })
}

boot().catch(fail)
