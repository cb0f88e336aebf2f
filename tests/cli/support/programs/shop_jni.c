// The native method of shop/Shop.java, which works a little and calls back into Java.
#include <jni.h>

__attribute__((noinline)) static jlong stir(jlong hash)
{
    for (volatile int i = 0; i < 100000; i++)
        hash ^= i;
    return hash;
}

JNIEXPORT jlong JNICALL Java_shop_Shop_outside(JNIEnv *env, jclass shop, jint rounds)
{
    jmethodID call_back = (*env)->GetStaticMethodID(env, shop, "callBack", "(J)J");
    jlong hash = 0;
    for (jint i = 0; i < rounds; i++)
        hash = (*env)->CallStaticLongMethod(env, shop, call_back, stir(hash));
    return hash;
}
