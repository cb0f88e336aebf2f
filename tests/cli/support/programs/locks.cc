// One thread keeps another waiting for a std::mutex, and then for a std::shared_mutex.
#include <atomic>
#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "spin.h"

namespace bank
{

std::mutex vault;
std::shared_mutex rates;
std::atomic<int> step;

void await(int wanted)
{
    while (step < wanted)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

template <typename Mutex> KEEP void count_money(Mutex &mutex)
{
    std::lock_guard<Mutex> guard(mutex);
    await(++step + 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
}

KEEP void withdraw()
{
    await(1);
    step++;
    std::unique_lock<std::mutex> guard(vault);
}

KEEP void quote()
{
    await(3);
    step++;
    std::shared_lock<std::shared_mutex> guard(rates);
}

} // namespace bank

int main()
{
    std::thread first([] { bank::count_money(bank::vault); });
    bank::withdraw();
    first.join();
    std::thread second([] { bank::count_money(bank::rates); });
    bank::quote();
    second.join();
}
