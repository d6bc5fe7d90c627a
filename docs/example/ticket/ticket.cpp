#include <algorithm>

int main() {
    int next = 0;
    return std::exchange(next, 1);
}
