-- Gives each request a query that no other has had, in this run or an earlier one.
local run = os.time()
local count = 0

request = function()
  count = count + 1
  return wrk.format(nil, wrk.path .. "&page=" .. run .. count)
end
