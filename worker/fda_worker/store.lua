-- Every change to a job, as one atomic step that is conditional on the job's present state.
-- ARGV: the operation, its arguments as JSON, then any binary value. The reply is JSON.
--
-- A job is done in parts: "main" and, if it is split, strands "0", "1", … and then "final".
-- A part is always in exactly one of a lane's waiting set and the set of leases, until it is committed.
--
--   fda:job:ID        hash    the record; for each part also claim:, since:, tries: and cursor:
--   fda:spec:ID, fda:result:ID, fda:tallies:ID
--   fda:waiting:LANE  zset    "ID PART" by when its message was published; LANE is also Celery's list
--   fda:leases        zset    "ID PART" by when its lease ends
--   fda:owned:OWNER   zset    IDs in order of acceptance
--   fda:expiry, fda:calls, fda:workers   zsets by time;  fda:call:ID is a webhook's payload
--   fda:totals        hash    counters

local JOBS, PARTS = 'fda.jobs', 'fda.parts'
local LEASE, RENEW_AFTER, MOST_TRIES, MESSAGE_GRACE, CALL_LEASE = 6, 1.5, 3, 2, 15
local BUCKETS = { '0.001', '0.01', '0.1', '1', '10', '100', '1000', '10000', '+Inf' }

local call = redis.call
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local stamp = string.format('%.6f', now)
local operations = {}

local function record(id) return 'fda:job:' .. id end
local function lane(part) return tonumber(part) and PARTS or JOBS end
local function get(id, field) return call('HGET', record(id), field) end
local function number(id, field) return tonumber(get(id, field)) or 0 end
local function total(name) return tonumber(call('HGET', 'fda:totals', name)) or 0 end
local function count(name, step) return call('HINCRBY', 'fda:totals', name, string.format('%d', step + 0)) end
local function is_open(status) return status == 'queued' or status == 'running' end

local function read(id)
  local flat, fields = call('HGETALL', record(id)), {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

local function observe(name, seconds)
  call('HINCRBYFLOAT', 'fda:totals', name .. ':sum', string.format('%.6f', seconds))
  for _, bound in ipairs(BUCKETS) do
    if bound == '+Inf' or seconds <= tonumber(bound) then return count(name .. ':' .. bound, 1) end
  end
end

local function enqueue(id, part, to_publish)
  call('ZADD', 'fda:waiting:' .. lane(part), stamp, id .. ' ' .. part)
  table.insert(to_publish, { id, part, lane(part) })
  return to_publish
end

local function release(id, part)
  call('ZREM', 'fda:leases', id .. ' ' .. part)
  call('HDEL', record(id), 'claim:' .. part, 'since:' .. part)
end

local function finish(id, status, result)
  local job = read(id)
  local parts = { 'main', 'final' }
  for strand = 0, (tonumber(job.strands) or 0) - 1 do table.insert(parts, tostring(strand)) end
  for _, part in ipairs(parts) do
    local since = job['since:' .. part]
    if since then call('HINCRBYFLOAT', record(id), 'compute_seconds', string.format('%.6f', now - since)) end
    release(id, part)
    call('ZREM', 'fda:waiting:' .. lane(part), id .. ' ' .. part)
    call('HDEL', record(id), 'tries:' .. part, 'cursor:' .. part)
  end
  call('DEL', 'fda:tallies:' .. id)
  call('HSET', record(id), 'status', status, 'finished_at', stamp)
  if result then
    call('SET', 'fda:result:' .. id, result)
    call('HSET', record(id), 'done', job.total)
    call('HINCRBY', record(id), 'bytes', #result)
    count('bytes', #result)
  end
  count('reserved', 0 - job.reserved)
  count('open:' .. job.owner, -1)
  count('ended:' .. job.method .. ':' .. status, 1)
  if job.started_at then observe('run', number(id, 'compute_seconds')) end
  if job.retention_seconds then call('ZADD', 'fda:expiry', now + job.retention_seconds, id) end
  if job.webhook then
    call('HSET', 'fda:call:' .. id, 'job', cjson.encode(read(id)))
    call('ZADD', 'fda:calls', stamp, id)
  end
  call('PUBLISH', 'fda:events', id)
end

local function fail(id, status, title, kind, detail)
  local head = cjson.encode({ type = 'urn:fda:' .. kind, title = title, status = status, detail = detail })
  call('HSET', record(id), 'error', head:sub(1, -2) .. ',"errors":[]}')
  finish(id, 'failed')
end

local function out_of_time(id, running_for)
  local limit = number(id, 'time_limit_seconds')
  if number(id, 'compute_seconds') + running_for <= limit then return false end
  fail(id, 422, 'Unprocessable Entity', 'time-limit', 'The job passed its time limit of ' .. limit
    .. ' seconds of computing. Raise time_limit_seconds, or ask for less work.')
  return true
end

local function remove(id)
  if is_open(get(id, 'status')) then finish(id, 'canceled') end
  local job = read(id)
  count('bytes', 0 - job.bytes)
  call('ZREM', 'fda:owned:' .. job.owner, id)
  call('ZREM', 'fda:expiry', id)
  if job.idempotency then call('DEL', job.idempotency) end
  call('UNLINK', record(id), 'fda:spec:' .. id, 'fda:result:' .. id)
end

local function has_room(needed, limit)
  if total('bytes') + total('reserved') + needed > limit then return false end
  -- Redis's own cap, if it has one, must keep room for the results and messages of accepted jobs.
  local memory = call('INFO', 'memory')
  local used, cap = tonumber(memory:match('used_memory:(%d+)')), tonumber(memory:match('\nmaxmemory:(%d+)'))
  return cap == 0 or used + total('reserved') + needed <= 0.8 * cap
end

-- For the API ---------------------------------------------------------------------------------------------

function operations.accept(request, spec)
  local job = request.job
  local earlier = job.idempotency and call('GET', job.idempotency)
  if earlier then
    if get(earlier, 'fingerprint') ~= job.fingerprint then return { refused = 'idempotency' } end
    return { job = read(earlier) }
  end
  if total('open:' .. job.owner) >= request.most_open then return { refused = 'queue' } end
  if not has_room(job.bytes + job.reserved, request.most_bytes) then return { refused = 'storage' } end

  local fields = { 'status', 'queued', 'created_at', stamp, 'done', 0, 'compute_seconds', 0 }
  for name, value in pairs(job) do
    table.insert(fields, name)
    table.insert(fields, value)
  end
  call('HSET', record(job.id), unpack(fields))
  call('SET', 'fda:spec:' .. job.id, spec)
  if job.idempotency then call('SET', job.idempotency, job.id) end
  call('ZADD', 'fda:owned:' .. job.owner, count('accepted', 1), job.id)
  count('open:' .. job.owner, 1)
  count('bytes', job.bytes)
  count('reserved', job.reserved)
  return { job = read(job.id), publish = enqueue(job.id, 'main', {}) }
end

function operations.cancel(request)
  if get(request.id, 'owner') ~= request.owner then return {} end
  if is_open(get(request.id, 'status')) then finish(request.id, 'canceled') end
  return { job = read(request.id) }
end

function operations.delete(request)
  if get(request.id, 'owner') ~= request.owner then return {} end
  remove(request.id)
  return { deleted = true }
end

-- For a worker's processes. Only the holder of a part's claim can commit it. ----------------------------------

function operations.claim(request)
  local id, part = request.id, request.part
  if get(id, 'claim:' .. part) == request.claim then return { job = read(id) } end
  if call('ZREM', 'fda:waiting:' .. lane(part), id .. ' ' .. part) == 0 then return {} end
  call('ZADD', 'fda:leases', now + LEASE, id .. ' ' .. part)
  call('HSET', record(id), 'claim:' .. part, request.claim, 'since:' .. part, stamp)
  if get(id, 'status') == 'queued' then
    call('HSET', record(id), 'status', 'running', 'started_at', stamp)
    observe('wait', now - number(id, 'created_at'))
    call('PUBLISH', 'fda:progress', id)
  end
  return { job = read(id) }
end

local function commit(request)
  if get(request.id, 'claim:' .. request.part) ~= request.claim then return false end
  release(request.id, request.part)
  call('HDEL', record(request.id), 'tries:' .. request.part)
  call('HINCRBYFLOAT', record(request.id), 'compute_seconds', string.format('%.6f', request.seconds))
  return true
end

function operations.finish(request, result)
  if not commit(request) then return {} end
  call('HSET', record(request.id), result and 'warnings' or 'error', request.report)
  finish(request.id, result and 'succeeded' or 'failed', result)
  return { committed = true }
end

-- Keep a part's tally. "main" opens the strands; a strand goes on, or closes; the last to close opens "final".
function operations.advance(request, tally)
  local id, part, to_publish = request.id, request.part, {}
  if not commit(request) or out_of_time(id, 0) then return {} end
  call('HSET', 'fda:tallies:' .. id, part, tally)
  call('HSET', record(id), 'cursor:' .. part, request.cursor)
  call('HINCRBY', record(id), 'done', request.replicates)
  if part == 'main' then
    call('HSET', record(id), 'strands', request.strands, 'open_strands', request.strands)
    for strand = 0, request.strands - 1 do enqueue(id, tostring(strand), to_publish) end
  elseif request.more then
    enqueue(id, part, to_publish)
  elseif call('HINCRBY', record(id), 'open_strands', -1) == 0 then
    enqueue(id, 'final', to_publish)
  end
  call('PUBLISH', 'fda:progress', id)
  return { publish = to_publish }
end

-- For a worker's keeper -----------------------------------------------------------------------------------

function operations.renew(request)
  local standing = {}
  for _, task in ipairs(request.tasks) do
    local id, part, member = task.id, task.part, task.id .. ' ' .. task.part
    if get(id, 'claim:' .. part) == task.claim and not out_of_time(id, now - number(id, 'since:' .. part)) then
      if task.healthy and call('ZSCORE', 'fda:leases', member) - now < LEASE - RENEW_AFTER then
        call('ZADD', 'fda:leases', now + LEASE, member)
      end
      table.insert(standing, task.claim)
    end
  end
  return { standing = standing }
end

-- A worker that is asked to stop gives up its parts. That is no fault of theirs, so it is not a try.
function operations.hand_back(request)
  local to_publish = {}
  for _, task in ipairs(request.tasks) do
    if get(task.id, 'claim:' .. task.part) == task.claim then
      release(task.id, task.part)
      enqueue(task.id, task.part, to_publish)
    end
  end
  return { standing = {}, publish = to_publish }
end

local function due(key, before, most)
  return call('ZRANGEBYSCORE', key, '-inf', before, 'LIMIT', 0, most)
end

function operations.sweep(request)
  local to_publish, lapsed = {}, {}
  call('ZADD', 'fda:workers', stamp, request.worker)
  call('ZREMRANGEBYSCORE', 'fda:workers', '-inf', now - LEASE)

  -- If nobody could sweep, nobody could renew either: give the living a moment to.
  if now - total('swept_at') > LEASE / 2 then
    for _, member in ipairs(due('fda:leases', now + 2, -1)) do call('ZADD', 'fda:leases', now + 2, member) end
  end
  call('HSET', 'fda:totals', 'swept_at', stamp)

  for _, member in ipairs(due('fda:leases', now, 1000)) do
    local id, part = member:match('(%S+) (%S+)')
    if get(id, 'claim:' .. part) then
      release(id, part)
      table.insert(lapsed, id)
      count('lapsed', 1)
      if call('HINCRBY', record(id), 'tries:' .. part, 1) < MOST_TRIES then
        enqueue(id, part, to_publish)
      else
        fail(id, 500, 'Internal Server Error', 'worker-lost', 'The process running this job died on each of '
          .. 'three tries, most likely for lack of memory. Make the job smaller, or give the workers more memory.')
      end
    end
  end

  -- A lane is first in, first out, so if it has fewer messages than waiting parts, the oldest lost theirs.
  for _, name in ipairs({ JOBS, PARTS }) do
    local missing = call('ZCARD', 'fda:waiting:' .. name) - call('LLEN', name)
    if missing > 0 then
      for _, member in ipairs(due('fda:waiting:' .. name, now - MESSAGE_GRACE, math.min(missing, 1000))) do
        local id, part = member:match('(%S+) (%S+)')
        enqueue(id, part, to_publish)
      end
    end
  end

  for _, id in ipairs(due('fda:expiry', now, 1000)) do remove(id) end
  return { publish = to_publish, lapsed = lapsed }
end

function operations.take_call()
  local id = due('fda:calls', now, 1)[1]
  if not id then return {} end
  call('ZADD', 'fda:calls', now + CALL_LEASE, id)
  local tries = call('HINCRBY', 'fda:call:' .. id, 'tries', 1)
  return { job = cjson.decode(call('HGET', 'fda:call:' .. id, 'job')), tries = tries }
end

function operations.settle_call(request)
  if request.again_in then
    call('ZADD', 'fda:calls', 'XX', now + request.again_in, request.id)
  else
    call('ZREM', 'fda:calls', request.id)
    call('DEL', 'fda:call:' .. request.id)
  end
  return {}
end

-- For monitoring ------------------------------------------------------------------------------------------

function operations.status()
  local processes = 0
  for _, worker in ipairs(call('ZRANGEBYSCORE', 'fda:workers', now - LEASE, '+inf')) do
    processes = processes + worker:match('%d+$')
  end
  return {
    processes = processes,
    waiting = { jobs = call('ZCARD', 'fda:waiting:' .. JOBS), parts = call('ZCARD', 'fda:waiting:' .. PARTS) },
    running = call('ZCARD', 'fda:leases'),
    totals = call('HGETALL', 'fda:totals'),
    buckets = BUCKETS,
  }
end

-- Past its memory cap Redis stops a script at its first write, unless that write is a deletion.
call('DEL', 'fda:nothing')
return cjson.encode(operations[ARGV[1]](cjson.decode(ARGV[2]), ARGV[3]))
